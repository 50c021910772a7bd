import { CloseCode } from "./messages.js";
import { Session } from "./session.js";

/** @import { Input } from "./input.js" */
/** @import { SessionEvents } from "./session.js" */

const FIRST_CLOSE_CODE = 4000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
/** One ticket may expire in transit. This many refused in a row means that tickets are signed wrongly. */
const MAX_BAD_TICKETS = 3;
/** Pings are answered, so a gateway that is silent for this long is gone. TCP would take minutes to say so. */
const SILENCE_MS = 5000;
/** After a long frame the timer may fire ahead of messages that have come, so they get this long to be read. */
const LAST_CHANCE_MS = 250;
const TICKET_MS = 10_000;
/** Past this, input is dropped rather than left to go stale in the socket's queue. */
const MAX_BUFFERED_BYTES = 4096;
/** @type {(number | null)[]} */
const FINAL_CODES = [CloseCode.Version, CloseCode.Protocol, CloseCode.Replaced];

/**
 * @typedef {object} Closed
 * @property {number | null} code A `CloseCode`, or `null` if the gateway gave none.
 * @property {string} reason Readable text.
 * @property {boolean} willRetry
 */

/** @typedef {SessionEvents & { closed: Closed }} Events */

/** A player's connection to a gateway. It connects at once, and again whenever it must, until it is closed. */
export class Client {
  /** @type {Map<string, Set<(detail: any) => void>>} */
  #listeners = new Map();
  /** The latest session. Until the first connection this is a placeholder, so that there is always a view. */
  #session = new Session("", () => {});
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Input} */
  #input = {};
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** When the first message was sent after the last one was received. */
  #unansweredMs = Infinity;
  #hasLastChance = true;
  #attempts = 0;
  #failures = 0;
  #badTickets = 0;
  #isClosed = false;
  #isReceiving = false;
  #gateways;
  #ticket;
  #sessionOptions;

  /**
   * @param {object} options
   * @param {string | URL | (string | URL)[]} options.gateway The gateway's HTTP address, such as
   *   `http://127.0.0.1:7400`. Several are tried in turn.
   * @param {() => string | Promise<string>} options.ticket Gives a fresh ticket, for each connection.
   * @param {boolean} [options.nativeCoordinates] Keeps to Throng's own coordinates, whatever the world's engine.
   */
  constructor({ gateway, ticket, nativeCoordinates }) {
    if (typeof ticket !== "function") {
      throw new TypeError("`ticket` must be a function: a ticket works only once");
    }
    this.#gateways = [gateway].flat().map((each) => endpoint(each, "ws"));
    if (this.#gateways.length === 0) throw new TypeError("`gateway` is an empty list");
    for (const url of this.#gateways) url.protocol = url.protocol.replace("http", "ws");
    this.#ticket = ticket;
    this.#sessionOptions = { nativeCoordinates };
    // Later, so that listeners added straight after this miss nothing.
    this.#timer = setTimeout(() => this.#connect());
  }

  /** Whether it is logged in just now. */
  get isConnected() {
    return this.#socket !== null && this.#session.welcome !== null;
  }

  /** What the gateway answered to the latest login. */
  get welcome() {
    return this.#session.welcome;
  }

  /** The entities near the player. Each connection has a view of its own. */
  get view() {
    return this.#session.view;
  }

  /** The player's own entity, once the game server has placed it. */
  get player() {
    return this.view.players.get(this.welcome?.player ?? 0n);
  }

  /** Totals for the latest connection, and the median of recent pings. */
  get stats() {
    const { bytesReceived, snapshotsRejected, roundTripMs } = this.#session;
    return { bytesReceived, snapshotsRejected, roundTripMs };
  }

  /** The best estimate of the server's time, in ticks with a fraction. */
  worldTime(nowMs = performance.now()) {
    return this.#session.worldTime(nowMs);
  }

  /** The time to draw: world time less a delay that covers the latency, its jitter and the send period. */
  renderTime(nowMs = performance.now()) {
    return this.#session.renderTime(nowMs);
  }

  /**
   * @template {keyof Events} Type
   * @param {Type} type
   * @param {(detail: Events[Type]) => void} listener
   * @returns {() => void} Removes the listener.
   */
  on(type, listener) {
    const listeners = this.#listeners.get(type) ?? new Set();
    this.#listeners.set(type, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /**
   * Says what the player is doing from now on, through reconnections too. Input is a state, not a queue: one that
   * is soon replaced may never be sent. For something that must count once, raise a counter in the payload.
   * @param {Input} input
   */
  setInput(input) {
    this.#session.setInput(input);
    this.#input = { ...input, payload: input.payload?.slice() };
    this.#flush();
  }

  /**
   * Asks an NPC to plan again. There is no reply. Returns false if the NPC is not in view.
   * @param {bigint} npc
   */
  requestReplan(npc) {
    const isQueued = this.#session.requestReplan(npc);
    this.#flush();
    return isQueued;
  }

  /** Disconnects, and does not reconnect. */
  close() {
    if (this.#isClosed) return;
    this.#isClosed = true;
    // A listener may call this while a message is half applied.
    if (!this.#isReceiving) this.#leave();
  }

  #leave() {
    this.#end(CloseCode.Goodbye, "the client has left");
  }

  /**
   * @template {keyof Events} Type
   * @param {Type} type
   * @param {Events[Type]} detail
   */
  #emit(type, detail) {
    if (type === "welcome") this.#failures = this.#badTickets = 0;
    for (const listener of this.#listeners.get(type) ?? []) {
      // A listener's mistake must not leave a snapshot half applied.
      try {
        listener(detail);
      } catch (error) {
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }

  async #connect() {
    const url = this.#gateways[this.#attempts++ % this.#gateways.length];
    let session, socket;
    try {
      const ticket = await Promise.race([this.#ticket(), this.#timeOut("no ticket came in time")]);
      if (this.#isClosed) return;
      session = new Session(
        ticket,
        (type, detail) => this.#emit(type, /** @type {any} */ (detail)),
        this.#sessionOptions,
      );
      socket = new WebSocket(url);
    } catch (error) {
      return this.#isClosed || this.#end(null, error instanceof Error ? error.message : String(error));
    }
    session.setInput(this.#input);
    [this.#session, this.#socket, this.#unansweredMs] = [session, socket, performance.now()];
    this.#hasLastChance = true;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#flush();
    socket.onmessage = ({ data }) => this.#receive(data);
    socket.onclose = ({ code, reason }) => {
      if (code >= FIRST_CLOSE_CODE) this.#end(code - FIRST_CLOSE_CODE, reason);
      else this.#end(null, `the connection to ${url.host} failed`);
    };
    this.#flush();
  }

  /**
   * @param {string} reason
   * @returns {Promise<never>}
   */
  #timeOut(reason) {
    return new Promise((_, reject) => this.#timer = setTimeout(() => reject(new Error(reason)), TICKET_MS));
  }

  /** @param {ArrayBuffer} data */
  #receive(data) {
    [this.#unansweredMs, this.#hasLastChance] = [Infinity, true];
    this.#isReceiving = true;
    try {
      this.#session.handle(performance.now(), new Uint8Array(data));
    } catch (error) {
      return this.#end(
        CloseCode.Protocol,
        `a message cannot be read: ${/** @type {Error} */ (error).message}`,
      );
    } finally {
      this.#isReceiving = false;
    }
    if (this.#isClosed) return this.#leave();
    // Not left to the timer, which a hidden tab fires as seldom as once a minute.
    this.#flush();
  }

  #flush() {
    const [socket, nowMs] = [this.#socket, performance.now()];
    if (!socket) return;
    if (nowMs >= this.#unansweredMs + SILENCE_MS) {
      if (!this.#hasLastChance) return this.#end(null, "the gateway does not answer");
      [this.#unansweredMs, this.#hasLastChance] = [nowMs - SILENCE_MS + LAST_CHANCE_MS, false];
    }
    const isOpen = socket.readyState === WebSocket.OPEN;
    for (const message of isOpen ? this.#session.poll(nowMs) : []) {
      this.#unansweredMs = Math.min(this.#unansweredMs, nowMs);
      if (socket.bufferedAmount <= MAX_BUFFERED_BYTES) socket.send(message);
    }
    const dueMs = Math.min(isOpen ? this.#session.dueMs : Infinity, this.#unansweredMs + SILENCE_MS);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#flush(), Math.ceil(Math.min(dueMs - nowMs, SILENCE_MS)));
  }

  /**
   * @param {number | null} code
   * @param {string} reason
   */
  #end(code, reason) {
    clearTimeout(this.#timer);
    if (this.#socket) {
      this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close(FIRST_CLOSE_CODE + (code ?? CloseCode.Goodbye));
      this.#socket = null;
    }
    if (code === CloseCode.BadTicket) this.#badTickets++;
    this.#isClosed ||= FINAL_CODES.includes(code) || this.#badTickets >= MAX_BAD_TICKETS;
    if (!this.#isClosed) {
      // At random, so that a gateway's clients do not all come back at once.
      const waitMs = Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LONGEST_RETRY_MS) *
        (1 + Math.random()) / 2;
      this.#timer = setTimeout(() => this.#connect(), waitMs);
    }
    this.view.clear();
    this.#emit("closed", { code, reason, willRetry: !this.#isClosed });
  }
}

/**
 * A `ticket` function for `throng dev`, or a gateway started with `--guests`. Its tickets are all one player's.
 * @param {string | URL} gateway
 * @param {object} [options]
 * @param {string} [options.name]
 * @param {string} [options.pass] 16 random characters or more. Keep them, to be the same player in a later visit.
 * @param {HeadersInit} [options.headers] Extra headers for the request.
 * @returns {() => Promise<string>}
 */
export function guestTickets(gateway, { name = "", pass = randomPass(), headers = {} } = {}) {
  const url = endpoint(gateway, "guest");
  return async () => {
    const request = new Request(url, { method: "POST", headers, body: JSON.stringify({ name, pass }) });
    request.headers.set("content-type", "application/json");
    const response = await fetch(request);
    if (!response.ok) throw new Error(`no guest ticket: ${(await response.text()).trim()}`);
    return (await response.json()).ticket;
  };
}

function randomPass() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-").padEnd(16, "-");
}

/**
 * @param {string | URL} gateway
 * @param {string} name
 */
function endpoint(gateway, name) {
  const base = /^(http|ws)s?:\/\//i.test(String(gateway)) ? new URL(gateway) : null;
  if (!base) throw new TypeError(`"${gateway}" is no gateway's address; write it like http://127.0.0.1:7400`);
  base.protocol = base.protocol.replace("ws", "http");
  return new URL(base.origin + base.pathname.replace(/\/?$/, "/") + name);
}
