// The datagram that the gateway sends. docs/reference/wire.md gives its bits.

import { readAdditions } from "./additions.js";
import { BitReader, finite, outOfRange, oversized, unknownKind } from "./readers.js";
import { inMetres, readPoint } from "./steps.js";

/** @import { Addition } from "./additions.js" */

const KIND = 1;
const MAX_BYTES = 1024;
const MAX_SLOT_BITS = 14;
const MAX_FACTS = 8;
const ORIGIN_STEPS = 256;

/**
 * In metres. `x` and `y` span the ground, and `z` is height.
 * @typedef {{ x: number, y: number, z: number }} Point
 */

/**
 * A straight walk that begins at the tick `start`. `speed` is in cm/s, and absent if it has not changed.
 * @typedef {{ from: Point, to: Point, start: number, speed?: number }} Motion
 */

/** @typedef {{ index: number, since: number }} Action */
/** @typedef {{ health: number, life: number, archetype: number }} Vitals */

/**
 * A `bigint` is a player, or 0 for nobody.
 * @typedef {boolean | number | bigint} FactValue
 */

/** @typedef {{ planGeneration: number, facts: { index: number, value: FactValue }[] }} Blackboard */
/** @typedef {{ motion?: Motion, action?: Action, vitals?: Vitals, blackboard?: Blackboard }} Fields */

/**
 * @typedef {object} Enter
 * @property {"enter"} kind
 * @property {boolean} isPlayer
 * @property {bigint} id
 * @property {Motion} motion
 * @property {Action} action
 * @property {Vitals} vitals
 * @property {Blackboard} [blackboard]
 */

/** @typedef {Enter | { kind: "update" } & Fields | { kind: "leave" }} Change */
/** @typedef {{ slot: number } & Change & Addition} Entry */
/** @typedef {{ sequence: number, tick: number, loading: boolean, space: number, entries: Entry[] }} Snapshot */

/**
 * The difference between two counters, of which only the low 16 bits are known.
 * @param {number} later
 * @param {number} earlier
 */
export function wrappingDifference(later, earlier) {
  return (later - earlier % 65536) << 16 >> 16;
}

/**
 * Throws a `WireError` if it is malformed.
 * @param {Uint8Array} bytes
 * @param {number} aboutNow World time, right to within 32,767 ticks.
 * @returns {Snapshot}
 */
export function decodeSnapshot(bytes, aboutNow) {
  if (bytes.length > MAX_BYTES) throw oversized();
  const bits = new BitReader(bytes);
  if (bits.bits(8) !== KIND) throw unknownKind();
  const [sequence, now] = [bits.bits(16), Math.floor(aboutNow)];
  const tick = Math.max(0, now + wrappingDifference(bits.bits(16), now));
  const [loading, space] = [bits.flag(), bits.number(0, "space", 32)];
  const origin = [bits.signed(7, "origin") * ORIGIN_STEPS, bits.signed(7, "origin") * ORIGIN_STEPS, 0];
  const slotBits = bits.bits(4);
  if (slotBits > MAX_SLOT_BITS) throw outOfRange("slot width");
  const [reader, entries] = [new EntryReader(bits, tick, origin), /** @type {Entry[]} */ ([])];
  while (bits.flag()) entries.push({ slot: bits.bits(slotBits), ...reader.change() });
  readAdditions(bits, tick, origin, entries);
  return { sequence, tick, loading, space, entries };
}

class EntryReader {
  /**
   * @param {BitReader} bits
   * @param {number} tick
   * @param {number[]} origin In steps.
   */
  constructor(bits, tick, origin) {
    this.bits = bits;
    this.tick = tick;
    this.origin = origin;
  }

  /** @returns {Change} */
  change() {
    const { bits } = this;
    if (!bits.flag()) {
      const short = bits.bits(3);
      const flags = short || bits.bits(3);
      return {
        kind: "update",
        motion: flags & 1 ? this.motion() : undefined,
        action: flags & 2 ? this.action() : undefined,
        vitals: flags & 4 ? this.vitals() : undefined,
        blackboard: short ? undefined : this.blackboard(),
      };
    }
    if (bits.flag()) return { kind: "leave" };
    return {
      kind: "enter",
      isPlayer: bits.flag(),
      id: bits.id(),
      motion: this.motion(),
      action: this.action(),
      vitals: this.vitals(),
      blackboard: this.blackboard(),
    };
  }

  motion() {
    const { bits } = this;
    const speed = bits.flag() ? bits.number(8, "speed", 32) : undefined;
    const [isMoving, hasHeights, start] = [bits.flag(), bits.flag(), this.age()];
    const from = readPoint(bits, this.origin, 12, hasHeights ? 8 : null);
    const to = isMoving ? readPoint(bits, from, 8, hasHeights ? 4 : null) : from;
    return { from: inMetres(from), to: inMetres(to), start, speed };
  }

  action() {
    return { index: this.bits.number(2, "action", 16), since: this.age() };
  }

  vitals() {
    const { bits } = this;
    return {
      health: bits.bits(8),
      life: bits.number(1, "life", 32),
      archetype: bits.number(2, "archetype", 16),
    };
  }

  blackboard() {
    const { bits } = this;
    if (!bits.flag()) return undefined;
    const [planGeneration, count] = [bits.number(2, "plan generation", 32), bits.number(0, "count of facts")];
    if (count > MAX_FACTS) throw outOfRange("count of facts");
    const readFact = () => ({ index: bits.number(2, "fact", 16), value: this.factValue() });
    return { planGeneration, facts: Array.from({ length: count }, readFact) };
  }

  factValue() {
    const type = this.bits.bits(2);
    if (type === 2) return finite(new Float32Array(Uint32Array.of(this.bits.bits(32)).buffer)[0]);
    return type === 3 ? this.bits.id() : type === 1;
  }

  age() {
    return Math.max(0, this.tick - this.bits.signed(0, "age"));
  }
}
