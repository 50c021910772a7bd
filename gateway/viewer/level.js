// A 3D level: its navigation mesh, fetched in tiles as the camera needs them, and which of its floors are shown.
//
// The viewer looks down from a *cut height*. A floor above the cut is hidden if another floor lies under it.

/** @import { Point as Point3 } from "../../sdk/js/throng.js" */
/** @import { Point } from "./camera.js" */
/** @import { Box, Gateway } from "./gateway.js" */

/** In a tile, each triangle has three corners of three numbers, its surface, and the count of floors under it. */
const NUMBERS_PER_TRIANGLE = 11;
const MAX_TILES = 96;
const MAX_FETCHES = 4;
const RETRY_MS = 2000;
/** A tile's triangles are indexed in a grid with this many cells a side. */
const CELLS = 32;
/** A point belongs to the highest floor that is at most this far above it. */
const FLOOR_ABOVE_M = 1;
/** The floor list has heights with this much level ground, and this far apart. */
const [MIN_FLOOR_M2, MIN_FLOOR_GAP_M, MAX_FLOORS] = [6, 2, 6];
const MAX_FLOOR_RISE_M = 0.5;

/**
 * @typedef {object} LevelReport
 * @property {number} tile_m Tile (0, 0) starts at the level's least corner.
 * @property {{ columns: number, rows: number, cell_m: number }} overview
 * @property {string[]} surfaces
 * @property {{ from: Point3, to: Point3, both_ways: boolean, action: string }[]} links
 */

/**
 * @typedef {object} Triangle
 * @property {Point3[]} corners
 * @property {number} lowest
 * @property {number} highest
 * @property {number} surface An index into the level's surfaces. 0 is plain ground.
 * @property {boolean} isStacked Another floor lies under the triangle.
 */

/** @type {(triangle: Triangle, cutM: number) => boolean} */
export function isCutAway({ isStacked, lowest }, cutM) {
  return isStacked && lowest > cutM;
}

export class Tile {
  /** @type {Triangle[]} */
  triangles = [];
  /** @type {Triangle[][] | null} Built on first use. */
  #cells = null;
  #corner;
  #cellM;

  /**
   * @param {Float32Array} numbers
   * @param {Point} corner
   * @param {number} sideM
   */
  constructor(numbers, corner, sideM) {
    this.#corner = corner;
    this.#cellM = sideM / CELLS;
    for (let at = 0; at < numbers.length; at += NUMBERS_PER_TRIANGLE) {
      const corners = [at, at + 3, at + 6].map((n) => ({
        x: numbers[n],
        y: numbers[n + 1],
        z: numbers[n + 2],
      }));
      const heights = corners.map(({ z }) => z);
      const [lowest, highest] = [Math.min(...heights), Math.max(...heights)];
      this.triangles.push({
        corners,
        lowest,
        highest,
        surface: numbers[at + 9],
        isStacked: numbers[at + 10] > 0,
      });
    }
    this.hasStackedFloors = this.triangles.some((triangle) => triangle.isStacked);
  }

  /**
   * The floors over and under a point, lowest first.
   * @param {Point} point
   */
  floorsAt(point) {
    this.#cells ??= this.#indexed();
    const near = this.#cells[this.#cell(point, "y") * CELLS + this.#cell(point, "x")];
    return near.map((triangle) => ({ triangle, height: heightOn(triangle, point) }))
      .filter(({ height }) => !Number.isNaN(height))
      .sort((a, b) => a.height - b.height);
  }

  /** @type {(point: Point, axis: "x" | "y") => number} */
  #cell(point, axis) {
    return Math.max(0, Math.min(CELLS - 1, Math.floor((point[axis] - this.#corner[axis]) / this.#cellM)));
  }

  #indexed() {
    /** @type {Triangle[][]} */
    const cells = Array.from({ length: CELLS * CELLS }, () => []);
    for (const triangle of this.triangles) {
      const columns = triangle.corners.map((corner) => this.#cell(corner, "x"));
      const rows = triangle.corners.map((corner) => this.#cell(corner, "y"));
      for (let y = Math.min(...rows); y <= Math.max(...rows); y++) {
        for (let x = Math.min(...columns); x <= Math.max(...columns); x++) {
          cells[y * CELLS + x].push(triangle);
        }
      }
    }
    return cells;
  }
}

/**
 * A triangle's height at a point, or NaN if the point is clearly outside the triangle.
 * @type {(triangle: Triangle, point: Point) => number}
 */
function heightOn({ corners: [a, b, c], lowest, highest }, point) {
  const whole = cross(a, b, c);
  const shares = [[b, c], [c, a], [a, b]].map(([from, to]) => {
    const part = cross(from, to, point);
    // A body at the mesh's edge may be a rounding step outside it.
    return part * Math.sign(whole) < -0.15 * Math.hypot(to.x - from.x, to.y - from.y) ? NaN : part / whole;
  });
  return Math.max(lowest, Math.min(highest, a.z * shares[0] + b.z * shares[1] + c.z * shares[2]));
}

/**
 * Twice the signed area of a triangle, seen from above.
 * @type {(a: Point, b: Point, c: Point) => number}
 */
function cross(a, b, c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

export class Level {
  cutM = Infinity;
  /** @type {Map<string, Tile>} Least recently used first. */
  #tiles = new Map();
  /** @type {Set<string>} */
  #fetching = new Set();
  #gateway;
  #path;

  /**
   * @param {Gateway} gateway
   * @param {string} path The map's route.
   * @param {{ min: Point3, max: Point3 }} corners
   * @param {LevelReport} report
   * @param {Uint8Array} overview For each cell, the top floor's height from 1 to 255 or else 0, and then its surface.
   */
  constructor(gateway, path, { min, max }, report, overview) {
    this.#gateway = gateway;
    this.#path = path;
    this.min = min;
    this.max = max;
    this.tileM = report.tile_m;
    this.surfaces = report.surfaces;
    this.links = report.links;
    this.overview = { ...report.overview, cells: overview };
  }

  /**
   * The tiles that overlap a box, or `null` if there are more than `limit`. A tile that has yet to arrive is fetched,
   * and has no `tile`.
   * @param {Box} box
   * @param {number} limit
   */
  tilesIn([minX, minY, maxX, maxY], limit) {
    const [first, last] = [this.#indexOf({ x: minX, y: minY }), this.#indexOf({ x: maxX, y: maxY })];
    if ((last.x - first.x + 1) * (last.y - first.y + 1) > limit) return null;
    const tiles = [];
    for (let y = first.y; y <= last.y; y++) {
      for (let x = first.x; x <= last.x; x++) {
        const corner = { x: this.min.x + x * this.tileM, y: this.min.y + y * this.tileM };
        tiles.push({ corner, tile: this.#use(`${x}/${y}`, corner) });
      }
    }
    return tiles;
  }

  /**
   * Whether a point is on the floor that is drawn there.
   * @param {Point3} point
   */
  shows(point) {
    const { x, y } = this.#indexOf(point);
    const tile = this.#tiles.get(`${x}/${y}`);
    if (!tile?.hasStackedFloors) return true;
    const floors = tile.floorsAt(point);
    const own = floors.findLast(({ height }) => height <= point.z + FLOOR_ABOVE_M);
    if (!own) return true;
    const isCovered = floors.some(({ triangle, height }) =>
      height > point.z + FLOOR_ABOVE_M && triangle.lowest <= this.cutM
    );
    return !isCovered && !isCutAway(own.triangle, this.cutM);
  }

  /**
   * The heights of the largest floors in a box, highest first. Empty if no floor there lies over another.
   * @param {Box} box
   */
  floorHeightsIn(box) {
    /** @type {Map<number, number>} The area of level ground at each half metre. */
    const areas = new Map();
    let isStacked = false;
    for (const triangle of this.tilesIn(box, MAX_TILES)?.flatMap(({ tile }) => tile?.triangles ?? []) ?? []) {
      const { corners: [a, b, c], lowest, highest } = triangle;
      const isInside = triangle.corners.some(({ x, y }) =>
        x >= box[0] && y >= box[1] && x <= box[2] && y <= box[3]
      );
      if (!isInside || highest - lowest > MAX_FLOOR_RISE_M) continue;
      const height = Math.round(2 * lowest) / 2;
      areas.set(height, (areas.get(height) ?? 0) + Math.abs(cross(a, b, c)) / 2);
      isStacked ||= triangle.isStacked;
    }
    /** @type {number[]} */
    const heights = [];
    for (const [height, area] of isStacked ? [...areas].sort((a, b) => b[1] - a[1]) : []) {
      const isApart = heights.every((other) => Math.abs(other - height) >= MIN_FLOOR_GAP_M);
      if (area >= MIN_FLOOR_M2 && isApart && heights.length < MAX_FLOORS) heights.push(height);
    }
    return heights.sort((a, b) => b - a);
  }

  /** @param {Point} point */
  #indexOf(point) {
    const [x, y] = /** @type {const} */ (["x", "y"]).map((axis) =>
      Math.floor(
        (Math.max(this.min[axis], Math.min(this.max[axis], point[axis])) - this.min[axis]) / this.tileM,
      )
    );
    return { x, y };
  }

  /** @type {(key: string, corner: Point) => Tile | undefined} */
  #use(key, corner) {
    const tile = this.#tiles.get(key);
    if (tile) {
      this.#tiles.delete(key);
      this.#tiles.set(key, tile);
    } else if (!this.#fetching.has(key) && this.#fetching.size < MAX_FETCHES) {
      this.#fetch(key, corner);
    }
    return tile;
  }

  /** @type {(key: string, corner: Point) => Promise<void>} */
  async #fetch(key, corner) {
    this.#fetching.add(key);
    const bytes = await this.#gateway.bytes(`${this.#path}/tiles/${key}`);
    if (bytes) this.#tiles.set(key, new Tile(new Float32Array(bytes), corner, this.tileM));
    else await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    if (this.#tiles.size > MAX_TILES) this.#tiles.delete(this.#tiles.keys().next().value ?? "");
    this.#fetching.delete(key);
  }
}
