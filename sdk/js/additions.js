// The end of a snapshot: NPCs' facings, targets, telegraphs and modifiers. docs/reference/wire.md gives its bits.

import { outOfRange } from "./readers.js";
import { inMetres, MAX_STEPS, readPoint, STEPS_PER_METRE } from "./steps.js";

/** @import { BitReader } from "./readers.js" */
/** @import { Entry, Point } from "./snapshot.js" */

const MAX_TELEGRAPHS = 9;
const MAX_MODIFIERS = 32;
const SHAPES = /** @type {const} */ (["circle", "cone", "line"]);

/** @typedef {{ isPlayer: boolean, id: bigint }} Target */

/**
 * Lengths are in metres, and angles in 4,096ths of a turn. `length` is a circle's radius.
 * @typedef {object} WireTelegraph
 * @property {"circle" | "cone" | "line"} shape
 * @property {boolean} helpful
 * @property {number} action
 * @property {Point} origin
 * @property {number} length
 * @property {number} direction
 * @property {number} [angle]
 * @property {number} [width]
 * @property {number} starts
 * @property {number} lands
 * @property {number} ends
 */

/** @typedef {{ index: number, stacks: number, ends?: number }} WireModifier */

/**
 * A field that is absent has not changed.
 * @typedef {object} Addition
 * @property {number} [facing] In 256ths of a turn.
 * @property {Target | null} [target]
 * @property {WireTelegraph[]} [telegraphs]
 * @property {WireModifier[]} [modifiers]
 */

/**
 * Reads the additions, if the snapshot has any, into their entries.
 * @param {BitReader} bits
 * @param {number} tick
 * @param {number[]} origin In steps.
 * @param {Entry[]} entries
 */
export function readAdditions(bits, tick, origin, entries) {
  if (bits.isAtEnd || !bits.flag()) return;
  for (let left = bits.number(0, "count of additions") + 1, index = -1; left > 0; left--) {
    const entry = entries[index += bits.number(0, "addition's entry") + 1];
    if (!entry || entry.kind === "leave") throw outOfRange("addition's entry");
    const flags = bits.flag() ? bits.bits(4) : 1;
    if (flags & 1) entry.facing = bits.bits(8);
    if (flags & 2) entry.target = bits.flag() ? { isPlayer: bits.flag(), id: bits.id() } : null;
    if (flags & 4) {
      entry.telegraphs = readList(
        bits,
        "count of telegraphs",
        MAX_TELEGRAPHS,
        () => readTelegraph(bits, tick, origin),
      );
    }
    if (flags & 8) {
      entry.modifiers = readList(bits, "count of modifiers", MAX_MODIFIERS, () => readModifier(bits, tick));
    }
  }
}

/**
 * @template T
 * @param {BitReader} bits
 * @param {string} field
 * @param {number} limit
 * @param {() => T} readItem
 */
function readList(bits, field, limit, readItem) {
  const length = bits.number(0, field);
  if (length > limit) throw outOfRange(field);
  return Array.from({ length }, readItem);
}

/** @type {(bits: BitReader, tick: number, base: number[]) => WireTelegraph} */
function readTelegraph(bits, tick, base) {
  const shape = SHAPES.at(bits.bits(2));
  if (!shape) throw outOfRange("shape");
  const [helpful, action] = [bits.flag(), bits.number(2, "action", 16)];
  const [origin, length] = [inMetres(readPoint(bits, base, 12, 8)), readLength(bits)];
  const direction = shape === "circle" ? 0 : bits.bits(12);
  const size = shape === "cone"
    ? { angle: bits.bits(12) + 1 }
    : shape === "line"
    ? { width: readLength(bits) }
    : {};
  const starts = Math.max(0, tick - bits.signed(4, "age"));
  const lands = starts + bits.number(4, "duration");
  const ends = lands + bits.number(0, "duration");
  return { shape, helpful, action, origin, length, direction, ...size, starts, lands, ends };
}

/** @param {BitReader} bits */
function readLength(bits) {
  const steps = bits.number(6, "size");
  if (steps > MAX_STEPS) throw outOfRange("size");
  return steps / STEPS_PER_METRE;
}

/** @type {(bits: BitReader, tick: number) => WireModifier} */
function readModifier(bits, tick) {
  return {
    index: bits.number(2, "modifier", 16),
    stacks: bits.number(0, "count of stacks", 8),
    ends: bits.flag() ? Math.max(0, tick + bits.signed(6, "duration")) : undefined,
  };
}
