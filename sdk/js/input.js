// The datagram that a client sends, and when it sends one.

import { wrappingDifference } from "./snapshot.js";

const KIND = 2;
const HEAD_BYTES = 25;
const MAX_PAYLOAD_BYTES = 256;
/** At most 100 packets a second. The gateway takes 240. */
const MIN_GAP_MS = 10;
/** TCP loses nothing, so an input need only be repeated to show that the client is there. */
const MAX_GAP_MS = 1000;

/**
 * What the player is doing now. Whatever is left out is neutral.
 * @typedef {object} Input
 * @property {number} [x] The direction of travel, from -1 to 1.
 * @property {number} [y]
 * @property {number} [buttons] A bit for each of 16 buttons. The referee attacks while bit 0 is set.
 * @property {bigint} [target] The NPC aimed at, or 0. Its updates go first when packets are full.
 * @property {Uint8Array} [payload] The game's own: at most 256 bytes.
 */

/**
 * Bit `n` of `mask` is set if the snapshot `latest - n` was applied.
 * @typedef {{ latest: number, mask: number }} Acks
 */

/**
 * @param {number} sequence
 * @param {Acks} acks
 * @param {Input} input
 */
export function encodeInput(sequence, acks, input) {
  const { x = 0, y = 0, buttons = 0, target = 0n, payload = new Uint8Array() } = input;
  if (!(payload instanceof Uint8Array)) throw new TypeError("an input's payload must be a Uint8Array");
  if (payload.length > MAX_PAYLOAD_BYTES) {
    throw new RangeError(`an input's payload has at most ${MAX_PAYLOAD_BYTES} bytes, not ${payload.length}`);
  }
  const bytes = new Uint8Array(HEAD_BYTES + payload.length);
  const data = new DataView(bytes.buffer);
  data.setUint8(0, KIND);
  [x, y].forEach((axis, n) => data.setInt8(11 + n, Math.round(Math.max(-1, Math.min(1, axis)) * 127)));
  data.setUint16(13, buttons, true);
  data.setBigUint64(15, target, true);
  data.setUint16(23, payload.length, true);
  bytes.set(payload, HEAD_BYTES);
  return stamp(bytes, sequence, acks);
}

/**
 * @param {Uint8Array<ArrayBuffer>} packet
 * @param {number} sequence
 * @param {Acks} acks
 */
function stamp(packet, sequence, acks) {
  const data = new DataView(packet.buffer);
  data.setUint32(1, sequence, true);
  data.setUint16(5, acks.latest, true);
  data.setUint32(7, acks.mask, true);
  return packet;
}

/**
 * A copy of an input packet that also says how far the render time is behind world time.
 * @param {Uint8Array} packet
 * @param {number} delayMs
 */
export function withRenderDelay(packet, delayMs) {
  const whole = Math.min(Math.round(delayMs), 0xffff);
  return Uint8Array.of(...packet, whole & 0xff, whole >> 8);
}

const NO_ACKS = Object.freeze({ latest: 0, mask: 0 });

export class InputSender {
  #sequence = 0;
  /** @type {Acks} */
  #acks = NO_ACKS;
  #unstamped = encodeInput(0, NO_ACKS, {});
  #sentMs = -Infinity;
  #hasChanges = false;

  /** @param {Input} input */
  set(input) {
    const [before, after] = [this.#unstamped, encodeInput(0, NO_ACKS, input)];
    this.#hasChanges ||= before.length !== after.length || before.some((byte, n) => byte !== after[n]);
    this.#unstamped = after;
  }

  /**
   * Says whether the snapshot is newer than all before, and so may be applied.
   * @param {number} sequence
   */
  acknowledge(sequence) {
    const { latest, mask } = this.#acks;
    const gap = wrappingDifference(sequence, latest);
    if (mask !== 0 && gap <= 0) return false;
    this.#acks = { latest: sequence, mask: mask === 0 || gap >= 32 ? 1 : (mask << gap | 1) >>> 0 };
    return this.#hasChanges = true;
  }

  get dueMs() {
    return this.#sentMs + (this.#hasChanges ? MIN_GAP_MS : MAX_GAP_MS);
  }

  /**
   * @param {number} nowMs
   * @param {number} renderDelayMs
   */
  poll(nowMs, renderDelayMs) {
    if (nowMs < this.dueMs) return null;
    [this.#sentMs, this.#hasChanges] = [nowMs, false];
    return stamp(withRenderDelay(this.#unstamped, renderDelayMs), ++this.#sequence, this.#acks);
  }
}
