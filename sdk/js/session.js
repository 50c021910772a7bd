import { Clock } from "./clock.js";
import { Coordinates } from "./coordinates.js";
import { InputSender } from "./input.js";
import { decodeMessage, Deframer, encodeLogin, encodePing, encodeReplan } from "./messages.js";
import { WireError } from "./readers.js";
import { decodeSnapshot } from "./snapshot.js";
import { View } from "./view.js";

/** @import { Entity } from "./entity.js" */
/** @import { Input } from "./input.js" */
/** @import { Death, Message, Space, Welcome } from "./messages.js" */

const STREAM_MARK = 0;
const QUICK_PINGS = 5;
/** The gateway answers at most 10 pings a second. */
const QUICK_PING_GAP_MS = 150;
const PING_GAP_MS = 2000;
const MAX_UNSENT_REPLANS = 5;

/**
 * @typedef {object} SessionEvents
 * @property {Welcome} welcome The ticket was accepted.
 * @property {Space} space The player is in another space, or a door there has moved.
 * @property {Entity} entered
 * @property {Entity} changed
 * @property {Entity} left
 * @property {Death} died
 * @property {Uint8Array} message From the game server.
 */

/** @typedef {<Type extends keyof SessionEvents>(type: Type, detail: SessionEvents[Type]) => void} Emit */

/**
 * One connection to a gateway, with no socket or clock of its own. Every `nowMs` is on one clock that never runs
 * backwards. Feed it with `handle`, and then, after any other call and at `dueMs`, send what `poll` gives.
 */
export class Session {
  /** @type {Welcome | null} */
  welcome = null;
  /** Payload bytes, without WebSocket framing. */
  bytesReceived = 0;
  /** Snapshots that were malformed or stale, or came before the welcome. */
  snapshotsRejected = 0;

  /** @type {Clock | null} */
  #clock = null;
  #deframer = new Deframer();
  #input = new InputSender();
  #pingsSent = 0;
  #nextPingMs = 0;
  #coordinates = new Coordinates();
  #ignoresEngine;
  #unsent;
  #emit;

  /**
   * @param {string} ticket
   * @param {Emit} emit
   * @param {{ nativeCoordinates?: boolean }} [options] As for `Client`.
   */
  constructor(ticket, emit, { nativeCoordinates = false } = {}) {
    this.#ignoresEngine = nativeCoordinates;
    this.#unsent = [encodeLogin(ticket)];
    this.#emit = emit;
    this.view = new View(emit);
  }

  /**
   * Takes one WebSocket message. Throws a `WireError` if the stream is malformed.
   * @param {number} nowMs
   * @param {Uint8Array} bytes
   */
  handle(nowMs, bytes) {
    this.bytesReceived += bytes.length;
    if (bytes[0] !== STREAM_MARK) return this.#handleSnapshot(nowMs, bytes);
    for (const message of this.#deframer.push(bytes.subarray(1))) {
      this.#handleMessage(nowMs, decodeMessage(message));
    }
  }

  /**
   * @param {number} nowMs
   * @param {Message} message
   */
  #handleMessage(nowMs, message) {
    if (message.kind === "unknown") return;
    if (message.kind === "welcome") {
      if (this.welcome) throw new WireError("a second welcome came");
      const { welcome } = message;
      if (!this.#ignoresEngine) this.#coordinates = new Coordinates(welcome.engine);
      welcome.bounds = this.#coordinates.bounds(welcome.bounds);
      [this.welcome, this.#clock] = [welcome, new Clock(nowMs, welcome)];
      return this.#emit("welcome", welcome);
    }
    if (!this.welcome || !this.#clock) throw new WireError("a message came before the welcome");
    switch (message.kind) {
      case "pong":
        return this.#clock.handlePong(nowMs, message.clientUs / 1000, message.worldUs / 1000);
      case "names":
        return void Object.assign(this.welcome, message.names);
      case "space": {
        const { sizeX, sizeY, min = { x: 0, y: 0, z: 0 }, max = { x: sizeX, y: sizeY, z: 0 } } =
          message.space;
        return this.view.setSpace({ ...message.space, ...this.#coordinates.box(min, max) });
      }
      case "death":
        return this.#emit("died", message.death);
      case "game":
        return this.#emit("message", message.payload);
    }
  }

  /**
   * @param {number} nowMs
   * @param {Uint8Array} bytes
   */
  #handleSnapshot(nowMs, bytes) {
    let snapshot;
    try {
      snapshot = decodeSnapshot(bytes, this.worldTime(nowMs));
    } catch (error) {
      if (!(error instanceof WireError)) throw error;
    }
    if (!snapshot || !this.welcome || !this.#input.acknowledge(snapshot.sequence)) {
      this.snapshotsRejected++;
      return;
    }
    this.view.apply(snapshot, this.renderTime(nowMs), this.welcome, this.#coordinates);
  }

  /**
   * The WebSocket messages to send now.
   * @param {number} nowMs
   */
  poll(nowMs) {
    if (this.welcome && nowMs >= this.#nextPingMs) {
      this.#nextPingMs = nowMs + (++this.#pingsSent < QUICK_PINGS ? QUICK_PING_GAP_MS : PING_GAP_MS);
      this.#unsent.push(encodePing(nowMs * 1000));
    }
    const messages = this.#unsent.splice(0).map((message) => Uint8Array.of(STREAM_MARK, ...message));
    const packet = this.#clock && this.#input.poll(nowMs, this.#clock.renderDelayMs(nowMs));
    return packet ? [...messages, packet] : messages;
  }

  /** When there is next something to send. It may be in the past, and is infinite while awaiting the welcome. */
  get dueMs() {
    if (this.#unsent.length > 0) return 0;
    return this.welcome ? Math.min(this.#nextPingMs, this.#input.dueMs) : Infinity;
  }

  /** @param {Input} input */
  setInput(input) {
    this.#input.set(input);
  }

  /** @param {bigint} npc */
  requestReplan(npc) {
    const isQueued = this.view.npcs.has(npc) && this.#unsent.length < MAX_UNSENT_REPLANS;
    if (isQueued) this.#unsent.push(encodeReplan(npc));
    return isQueued;
  }

  /** @param {number} nowMs */
  worldTime(nowMs) {
    return this.#clock?.worldTime(nowMs) ?? 0;
  }

  /** @param {number} nowMs */
  renderTime(nowMs) {
    return this.#clock?.renderTime(nowMs) ?? 0;
  }

  get roundTripMs() {
    return this.#clock?.roundTripMs ?? null;
  }
}
