// The map that the player is on.

import { Level } from "./level.js";

/** @import { Point, Space } from "../../sdk/js/throng.js" */
/** @import { Box, Gateway, Kind, World } from "./gateway.js" */
/** @import { LevelReport } from "./level.js" */

/** The referee lets a player use a door, and a link, from these distances. */
const [DOOR_REACH_M, LINK_REACH_M] = [3, 2];
/** On a level, a door's box must come this close to the height of the player's chest. */
const [CHEST_M, DOOR_HEIGHT_REACH_M] = [1, 1];

/** Kinds of cell. Bit 1 blocks walking and bit 2 blocks sight. A tree is a wall cell with no wall beside it. */
export const Cell = Object.freeze({ Open: 0, Water: 1, Foliage: 2, Wall: 3, Tree: 4 });

/**
 * @typedef {object} MapReport
 * @property {number} width In cells. 0 on open ground and on a level.
 * @property {number} height
 * @property {number} cell_m
 * @property {number[]} runs
 * @property {{ name: string, box: Box, heights?: [number, number] }[]} doors
 * @property {{ name: string, box: Box }[]} areas
 * @property {LevelReport | null} level
 */

/** @typedef {{ name: string, box: Box, heights: [number, number] }} Door */

export class GameMap {
  #cells;

  /**
   * @param {Space} space
   * @param {MapReport} map
   * @param {Level | null} level
   */
  constructor({ map: name, sizeX, sizeY, min }, { width, height, cell_m, runs, doors, areas }, level) {
    this.name = name;
    this.level = level;
    this.min = min;
    this.size = { x: sizeX, y: sizeY };
    this.columns = width;
    this.rows = height;
    this.cellM = cell_m || 1;
    /** @type {Door[]} */
    this.doors = doors.map(({ name, box, heights = [-Infinity, Infinity] }) => ({ name, box, heights }));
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

  /**
   * What the use button would act on: the nearest door or link within reach. A link has an `action`.
   * @param {Point} point
   * @returns {{ action?: string } | undefined}
   */
  usableAt({ x, y, z }) {
    const doors = this.doors
      .filter(({ heights: [low, high] }) =>
        Math.max(low - z - CHEST_M, z + CHEST_M - high) <= DOOR_HEIGHT_REACH_M
      )
      .map(({ box }) => ({
        awayM: Math.hypot(Math.max(box[0] - x, 0, x - box[2]), Math.max(box[1] - y, 0, y - box[3])),
        action: undefined,
      }));
    const links = (this.level?.links ?? []).flatMap(({ from, to, both_ways, action }) =>
      (both_ways ? [from, to] : [from]).map((end) => ({
        awayM: Math.hypot(end.x - x, end.y - y, end.z - z),
        action,
      }))
    );
    return [
      ...doors.filter((it) => it.awayM < DOOR_REACH_M),
      ...links.filter((it) => it.awayM < LINK_REACH_M),
    ]
      .sort((a, b) => a.awayM - b.awayM)[0];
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
    const path = `viewer/maps/${this.world.maps.findIndex(({ name }) => name === space.map)}`;
    const map = await this.#gateway.poll(path);
    const overview = map.level && await this.#gateway.bytes(`${path}/overview`);
    if (wanted !== this.#wanted) return;
    if (map.unavailable || map.level && !overview) return void (this.#wanted = "");
    const level = overview
      ? new Level(this.#gateway, path, space, map.level, new Uint8Array(overview))
      : null;
    this.gameMap = new GameMap(space, map, level);
  }
}
