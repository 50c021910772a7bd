// What travels on the reliable stream: `u32 length of what follows | u8 kind | fields`.

import { ENGINES } from "./coordinates.js";
import { ByteReader, outOfRange, oversized } from "./readers.js";

/** @import { Engine } from "./coordinates.js" */
/** @import { Point } from "./snapshot.js" */

const VERSION = 1;
const MAX_TICK_RATE = 120;
const MAX_MESSAGE_BYTES = 1 << 20;
const MAX_TICKET_BYTES = 2048;
const CORNERS_BYTES = 24;
const [LOGIN, PING, WELCOME, PONG, DEATH, GAME, NAMES, REPLAN, SPACE] = [1, 2, 3, 4, 5, 6, 7, 8, 9];

/** Why a connection was closed. */
export const CloseCode = Object.freeze({
  Goodbye: 0,
  BadTicket: 1,
  Version: 2,
  Protocol: 3,
  Idle: 4,
  Replaced: 5,
  TooSlow: 6,
  Full: 7,
  Stopping: 8,
});

/**
 * What NPCs' indexes stand for.
 * @typedef {object} Names
 * @property {string[]} archetypes
 * @property {string[]} actions
 * @property {string[]} facts
 * @property {string[]} [modifiers]
 * @property {number[]} [turnRates] Degrees a second, for each archetype.
 */

/**
 * @typedef {object} WelcomeFields
 * @property {bigint} player The client's own id.
 * @property {boolean} spectator
 * @property {number} tickRate Ticks a second.
 * @property {number} sendEvery Ticks between snapshots.
 * @property {number} worldUs World time as it was sent.
 * @property {number} viewM The half-width of the box in which the client sees everything.
 * @property {{ minX: number, minY: number, maxX: number, maxY: number }} bounds Of space 0, on the ground axes.
 * @property {Engine} [engine] Whose coordinates the world uses. Absent for Throng's own.
 */

/** @typedef {WelcomeFields & Names} Welcome */

/**
 * An NPC in view has died, and nothing can undo it. `killer` is a player, or 0.
 * @typedef {{ npc: bigint, life: number, killer: bigint, tick: number }} Death
 */

/**
 * `sizeX` and `sizeY` are in metres, on the ground axes.
 * @typedef {{ id: number, map: string, sizeX: number, sizeY: number, shutDoors: string[] }} SpaceFields
 */

/** @typedef {{ min: Point, max: Point }} Corners */

/**
 * A map, or an instance of one. `min` is the origin, unless the world names an engine.
 * @typedef {SpaceFields & Corners} Space
 */

/**
 * @typedef {{ kind: "welcome", welcome: Welcome }
 *   | { kind: "pong", clientUs: number, worldUs: number }
 *   | { kind: "death", death: Death }
 *   | { kind: "game", payload: Uint8Array }
 *   | { kind: "names", names: Names }
 *   | { kind: "space", space: SpaceFields & Partial<Corners> }
 *   | { kind: "unknown" }} Message
 */

/**
 * @param {number} kind
 * @param {number} fieldBytes
 * @param {(fields: DataView) => void} write
 */
function framed(kind, fieldBytes, write) {
  const bytes = new Uint8Array(5 + fieldBytes);
  new DataView(bytes.buffer).setUint32(0, 1 + fieldBytes, true);
  bytes[4] = kind;
  write(new DataView(bytes.buffer, 5));
  return bytes;
}

/** @param {string} ticket */
export function encodeLogin(ticket) {
  if (typeof ticket !== "string") throw new TypeError("a ticket must be a string");
  const text = new TextEncoder().encode(ticket);
  if (text.length > MAX_TICKET_BYTES) throw new RangeError(`a ticket has at most ${MAX_TICKET_BYTES} bytes`);
  return framed(LOGIN, 4 + text.length, (fields) => {
    fields.setUint16(0, VERSION, true);
    fields.setUint16(2, text.length, true);
    new Uint8Array(fields.buffer, fields.byteOffset + 4).set(text);
  });
}

/** @param {number} clientUs */
export function encodePing(clientUs) {
  return framed(PING, 8, (fields) => fields.setBigUint64(0, BigInt(Math.floor(clientUs)), true));
}

/** @param {bigint} npc */
export function encodeReplan(npc) {
  return framed(REPLAN, 8, (fields) => fields.setBigUint64(0, npc, true));
}

/**
 * @param {Uint8Array} bytes A message without its length.
 * @returns {Message}
 */
export function decodeMessage(bytes) {
  const read = new ByteReader(bytes);
  switch (read.u8()) {
    case WELCOME:
      return { kind: "welcome", welcome: readWelcome(read) };
    case PONG:
      return { kind: "pong", clientUs: Number(read.u64()), worldUs: Number(read.u64()) };
    case DEATH:
      return {
        kind: "death",
        death: { npc: read.u64(), life: read.u32(), killer: read.u64(), tick: Number(read.u64()) },
      };
    case GAME:
      return { kind: "game", payload: read.bytes(read.u32()).slice() };
    case NAMES:
      return { kind: "names", names: readNames(read) };
    case SPACE:
      return { kind: "space", space: readSpace(read) };
    default:
      return { kind: "unknown" };
  }
}

/**
 * @param {ByteReader} read
 * @returns {Welcome}
 */
function readWelcome(read) {
  const [player, flags, tickRate, sendEvery] = [read.u64(), read.u8(), read.u16(), read.u16()];
  if (tickRate < 1 || tickRate > MAX_TICK_RATE) throw outOfRange("tick rate");
  if (sendEvery < 1) throw outOfRange("send period");
  const engine = ENGINES[flags >> 1 & 0xf];
  return {
    player,
    spectator: (flags & 1) === 1,
    tickRate,
    sendEvery,
    worldUs: Number(read.u64()),
    viewM: read.f32(),
    bounds: { minX: read.f32(), minY: read.f32(), maxX: read.f32(), maxY: read.f32() },
    ...engine && { engine },
    ...readNames(read),
  };
}

/** @param {ByteReader} read */
function readSpace(read) {
  const space = {
    id: read.u32(),
    map: read.text(),
    sizeX: read.f32(),
    sizeY: read.f32(),
    shutDoors: read.texts(),
  };
  const readPoint = () => ({ x: read.f32(), y: read.f32(), z: read.f32() });
  return read.bytesLeft < CORNERS_BYTES ? space : { ...space, min: readPoint(), max: readPoint() };
}

/** @param {ByteReader} read */
function readNames(read) {
  const names = { archetypes: read.texts(), actions: read.texts(), facts: read.texts() };
  if (read.isAtEnd) return names;
  const [modifiers, turnRates] = [read.texts(), Array.from({ length: read.u16() }, read.f32)];
  if (turnRates.some((rate) => rate <= 0)) throw outOfRange("turn rate");
  return { ...names, modifiers, turnRates };
}

/** Cuts a stream into messages. */
export class Deframer {
  #unread = new Uint8Array();

  /**
   * Yields each message that these bytes complete, without its length.
   * @param {Uint8Array} bytes
   */
  *push(bytes) {
    const joined = new Uint8Array(this.#unread.length + bytes.length);
    joined.set(this.#unread);
    joined.set(bytes, this.#unread.length);
    this.#unread = joined;
    while (this.#unread.length >= 4) {
      const length = new ByteReader(this.#unread).u32();
      if (length > MAX_MESSAGE_BYTES) throw oversized();
      if (this.#unread.length < 4 + length) return;
      const message = this.#unread.subarray(4, 4 + length);
      this.#unread = this.#unread.subarray(4 + length);
      yield message;
    }
  }
}
