// The map that the player is on.

/** @import { Space } from "../../sdk/js/throng.js" */
/** @import { Point } from "./camera.js" */
/** @import { Box, Gateway, Kind, World } from "./gateway.js" */

/** The referee lets a player use a door from this distance. */
const DOOR_REACH_M = 3;

/** Kinds of cell. Bit 1 blocks walking and bit 2 blocks sight. A tree is a wall cell with no wall beside it. */
export const Cell = Object.freeze({ Open: 0, Water: 1, Foliage: 2, Wall: 3, Tree: 4 });

/**
 * @typedef {object} MapReport
 * @property {number} width In cells, like the doors' sizes. 0 on open ground.
 * @property {number} height
 * @property {number} cell_m
 * @property {number[]} runs
 * @property {{ name: string, x: number, y: number, width: number, height: number }[]} doors
 * @property {{ name: string, box: Box }[]} areas
 */

export class GameMap {
  #cells;

  /**
   * @param {Space} space
   * @param {MapReport} map
   */
  constructor({ map: name, sizeX, sizeY }, { width, height, cell_m, runs, doors, areas }) {
    this.name = name;
    this.size = { x: sizeX, y: sizeY };
    this.columns = width;
    this.rows = height;
    this.cellM = cell_m || 1;
    this.doors = doors.map(({ name, x, y, width, height }) => ({
      name,
      box: /** @type {Box} */ ([x, y, x + width, y + height].map((cells) => cells * this.cellM)),
    }));
    this.areas = areas;
    this.#cells = new Uint8Array(width * height);
    let start = 0;
    for (const run of runs) this.#cells.fill(run % 4, start, start += Math.floor(run / 4));
    for (let at = -1; (at = this.#cells.indexOf(Cell.Wall, at + 1)) >= 0;) {
      if (this.#standsAlone(at % width, Math.floor(at / width))) this.#cells[at] = Cell.Tree;
    }
  }

  /**
   * The kind of a cell. Edge cells repeat beyond the map, so that a river does not end in a shore.
   * @param {number} x
   * @param {number} y
   * @returns {number}
   */
  cell(x, y) {
    const [column, row] = [
      Math.max(0, Math.min(this.columns - 1, x)),
      Math.max(0, Math.min(this.rows - 1, y)),
    ];
    return this.#cells[row * this.columns + column] ?? Cell.Open;
  }

  /** @param {Point} point */
  hasDoorNear({ x, y }) {
    return this.doors.some(({ box }) =>
      Math.hypot(Math.max(box[0] - x, 0, x - box[2]), Math.max(box[1] - y, 0, y - box[3])) < DOOR_REACH_M
    );
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #standsAlone(x, y) {
    return this.cell(x - 1, y) < Cell.Wall && this.cell(x + 1, y) < Cell.Wall &&
      this.cell(x, y - 1) < Cell.Wall &&
      this.cell(x, y + 1) < Cell.Wall;
  }
}

/** Fetches the world and the current map, and fetches them again whenever they may have changed. */
export class MapLoader {
  /** @type {World} */
  world = { name: "", version: 0, mode: null, maps: [], kinds: [] };
  /** @type {Map<string | undefined, Kind>} */
  kinds = new Map();
  /** @type {GameMap | null} */
  gameMap = null;
  #wanted = "";
  #gateway;

  /** @param {Gateway} gateway */
  constructor(gateway) {
    this.#gateway = gateway;
  }

  /** @param {Space} space */
  async follow(space) {
    const world = await this.#gateway.poll("viewer/world");
    const wanted = JSON.stringify([space.map, world.name, world.version]);
    if (world.unavailable || wanted === this.#wanted) return;
    [this.world, this.#wanted] = [world, wanted];
    this.kinds = new Map(this.world.kinds.map((kind) => [kind.name, kind]));
    const map = await this.#gateway.poll(
      `viewer/maps/${this.world.maps.findIndex(({ name }) => name === space.map)}`,
    );
    if (wanted !== this.#wanted) return;
    if (map.unavailable) this.#wanted = "";
    else this.gameMap = new GameMap(space, map);
  }
}
