// Build mode in a siege: the chosen tool, and the cells that the player has asked the referee to change.

import { distance } from "./camera.js";
import { Cell } from "./map.js";

/** @import { Actors } from "./actors.js" */
/** @import { Point } from "./camera.js" */
/** @import { MapLoader } from "./map.js" */
/** @import { BuildRequest, Tool } from "./referee.js" */

/** A request that the referee has not carried out is repeated for this long. */
const REQUEST_MS = 3000;
/** The most cells in one stroke of the pointer. */
const MAX_STROKE = 64;

/** @typedef {{ column: number, row: number }} BuildCell */

export class Builder {
  /** @type {Tool | null} With no tool, clicks attack. */
  tool = "fence";
  /** @type {Map<string, BuildRequest & { untilMs: number }>} */
  #requests = new Map();
  /** @type {{ tool: Tool, cell: BuildCell } | null} The end of the stroke that is being drawn. */
  #stroke = null;
  #actors;
  #mapLoader;

  /**
   * @param {Actors} actors The player's own view.
   * @param {MapLoader} mapLoader
   */
  constructor(actors, mapLoader) {
    this.#actors = actors;
    this.#mapLoader = mapLoader;
  }

  /** Whether clicks build. */
  get isActive() {
    const { siege, siegeRules } = this.#actors.referee;
    return this.tool !== null && siegeRules !== null && siege?.is_night === false;
  }

  get cellM() {
    return this.#actors.referee.siegeRules?.cell_m ?? 1;
  }

  /** The requests that are still waiting for the referee, oldest first. */
  get requests() {
    for (const [key, request] of this.#requests) {
      if (performance.now() > request.untilMs || this.#isDone(request.tool, request)) {
        this.#requests.delete(key);
      }
    }
    return [...this.#requests.values()];
  }

  /** @type {(point: Point) => BuildCell} */
  cellAt({ x, y }) {
    return { column: Math.floor(x / this.cellM), row: Math.floor(y / this.cellM) };
  }

  /** @type {(cell: BuildCell) => Point} */
  centreOf({ column, row }) {
    return { x: (column + 0.5) * this.cellM, y: (row + 0.5) * this.cellM };
  }

  /**
   * Follows the pointer. A stroke changes every cell on its way, however fast the pointer moves.
   * @param {Point | null} point In metres.
   * @param {Tool | null} tool The tool of the button that is down.
   */
  drag(point, tool) {
    const [stroke, to] = [this.#stroke, point && this.isActive ? this.cellAt(point) : null];
    const used = stroke?.tool ?? tool;
    this.#stroke = to && tool && { tool, cell: to };
    if (!to || !used) return;
    const cell = { ...(stroke?.cell ?? to) };
    for (let count = 0; count < MAX_STROKE; count++) {
      this.request(used, cell);
      const [across, down] = [to.column - cell.column, to.row - cell.row];
      if (across === 0 && down === 0) return;
      if (Math.abs(across) > Math.abs(down)) cell.column += Math.sign(across);
      else cell.row += Math.sign(down);
    }
  }

  /** @type {(tool: Tool, cell: BuildCell) => void} */
  request(tool, { column, row }) {
    if (this.problem(tool, { column, row })) return;
    this.#requests.set(`${column} ${row}`, { tool, column, row, untilMs: performance.now() + REQUEST_MS });
  }

  /**
   * Why the referee would refuse, or `null`.
   * @type {(tool: Tool, cell: BuildCell) => string | null}
   */
  problem(tool, cell) {
    const { referee: { siege, siegeRules }, focusPlayer, byEntity } = this.#actors;
    const [centre, { gameMap }] = [this.centreOf(cell), this.#mapLoader];
    if (!siege || !siegeRules || !focusPlayer || !gameMap) return "Not ready";
    if (distance(centre, focusPlayer.at) > siegeRules.reach_m) return "Too far away";
    if (tool === "remove") return null;
    const standing = this.obstacleAt(cell);
    const refund = standing ? siegeRules[standing.blocks_sight ? "wall" : "fence"].cost : 0;
    if (siegeRules[tool].cost > siege.materials + refund) return "Not enough materials";
    if (standing) return null;
    const ground = gameMap.cell(Math.floor(centre.x / gameMap.cellM), Math.floor(centre.y / gameMap.cellM));
    if (ground !== Cell.Open && ground !== Cell.Foliage) return "No room here";
    const isInTheWay = [...byEntity.values()].some(({ entity, health, at }) =>
      entity.isPlayer && health > 0 &&
      Math.max(Math.abs(at.x - centre.x), Math.abs(at.y - centre.y)) < this.cellM / 2
    );
    return isInTheWay ? "A player is in the way" : null;
  }

  /** @param {BuildCell} cell */
  obstacleAt(cell) {
    const [{ referee, client }, centre] = [this.#actors, this.centreOf(cell)];
    return referee.obstacles.of(client.view.space?.id).find((it) => distance(it, centre) < 0.01);
  }

  /** @type {(tool: Tool, cell: BuildCell) => boolean} */
  #isDone(tool, cell) {
    const standing = this.obstacleAt(cell);
    if (tool === "remove" || !standing) return tool === "remove" && !standing;
    return standing.blocks_sight === (tool === "wall") && standing.health === standing.full_health;
  }
}
