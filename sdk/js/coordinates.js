// Converts Throng's own coordinates, which the wire carries, to those that an engine's editor shows.

/** @import { Point } from "./snapshot.js" */

/** @typedef {"unity" | "unreal" | "godot" | "blender"} Engine */

/** By the number in a welcome. @type {(Engine | undefined)[]} */
export const ENGINES = [undefined, "unity", "unreal", "godot", "blender"];

/** One engine's axes and units. Its ground axes are x and z if y is up, and otherwise x and y. */
export class Coordinates {
  #isNative;
  #isYUp;
  #sign;
  #unitsPerMetre;

  /** @param {Engine} [engine] Absent for Throng's own coordinates. */
  constructor(engine) {
    this.#isNative = !engine;
    this.#isYUp = engine === "unity" || engine === "godot";
    this.#sign = engine === "unity" || engine === "blender" ? -1 : 1;
    this.#unitsPerMetre = engine === "unreal" ? 100 : 1;
  }

  /**
   * @param {Point} point
   * @returns {Point}
   */
  point(point) {
    return this.#isNative ? point : this.#scaled(point, this.#unitsPerMetre);
  }

  /**
   * A unit vector over the ground.
   * @param {number} angle From Throng's x axis towards its y axis.
   */
  direction(angle) {
    return this.#scaled({ x: Math.cos(angle), y: Math.sin(angle), z: 0 }, 1);
  }

  /**
   * Converts an angle from the x axis, or a value on the second ground axis. The conversion is the same both ways.
   * @param {number} value
   */
  flipped(value) {
    // Adding zero turns -0 into 0.
    return this.#sign * value + 0;
  }

  /**
   * A box's least and greatest corners.
   * @param {Point} min
   * @param {Point} max
   */
  box(min, max) {
    const [first, last] = this.#sign < 0 ? [max.y, min.y] : [min.y, max.y];
    return { min: this.point({ ...min, y: first }), max: this.point({ ...max, y: last }) };
  }

  /** @param {{ minX: number, minY: number, maxX: number, maxY: number }} bounds */
  bounds({ minX, minY, maxX, maxY }) {
    const { min, max } = this.box({ x: minX, y: minY, z: 0 }, { x: maxX, y: maxY, z: 0 });
    const axis = this.#isYUp ? "z" : "y";
    return { minX: min.x, minY: min[axis], maxX: max.x, maxY: max[axis] };
  }

  /**
   * @param {Point} point
   * @param {number} scale
   * @returns {Point}
   */
  #scaled(point, scale) {
    const [x, across, up] = [point.x * scale, this.flipped(point.y * scale), point.z * scale];
    return this.#isYUp ? { x, y: up, z: across } : { x, y: across, z: up };
  }
}
