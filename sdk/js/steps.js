// Positions in a snapshot, which are whole numbers of steps.

import { outOfRange } from "./readers.js";

/** @import { BitReader } from "./readers.js" */

export const STEPS_PER_METRE = 16;
export const MAX_STEPS = 1_600_000;

/**
 * Reads a point, in steps, as an offset from `base`.
 * @param {BitReader} bits
 * @param {number[]} base
 * @param {number} order
 * @param {number | null} heightOrder
 */
export function readPoint(bits, base, order, heightOrder) {
  const point = [
    base[0] + bits.signed(order, "position"),
    base[1] + bits.signed(order, "position"),
    base[2] + (heightOrder === null ? 0 : bits.signed(heightOrder, "height")),
  ];
  if (point.some((steps) => Math.abs(steps) > MAX_STEPS)) throw outOfRange("position");
  return point;
}

/** @param {number[]} steps */
export function inMetres([x, y, z]) {
  return { x: x / STEPS_PER_METRE, y: y / STEPS_PER_METRE, z: z / STEPS_PER_METRE };
}
