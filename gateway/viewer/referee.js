// The messages between the viewer and the stock game server, as docs/programmer/referee.md describes them. Another game
// server's messages are ignored.

import { Coordinates } from "../../sdk/js/throng.js";
import { Obstacles } from "./obstacles.js";

/** @import { Engine, Input } from "../../sdk/js/throng.js" */
/** @import { Point } from "./camera.js" */

export const PlayerAction = Object.freeze({
  Standing: 0,
  Walking: 1,
  Swinging: 2,
  Dead: 3,
  Shooting: 4,
  OnLink: 5,
});
const BUTTONS = { attack: 1, shoot: 2, use: 4 };
const [READY, WANTS_NAMES] = [8, 16];
/** The tools of a siege. A tool's number in an input is its index plus 1. */
export const TOOLS = /** @type {const} */ (["fence", "wall", "remove"]);
/** The referee reads this many build requests from one input. */
const MAX_BUILD_REQUESTS = 16;

/** @typedef {keyof typeof BUTTONS} Trigger */
/** @typedef {typeof TOOLS[number]} Tool */
/** @typedef {{ tool: Tool, column: number, row: number }} BuildRequest */
/** @typedef {{ cell_m: number, reach_m: number, fence: { cost: number }, wall: { cost: number } }} SiegeRules */

/**
 * @typedef {object} Siege
 * @property {number} night The number of this night, or by day of the next night.
 * @property {boolean} is_night
 * @property {number} ends_at The tick of the next dusk or dawn.
 * @property {number} wave How many NPCs that night brings.
 * @property {number} horde How many of the horde are alive.
 * @property {number} materials How many are left to build with.
 */

/**
 * @typedef {object} Lobby
 * @property {{ id: string, name: string, ready: boolean }[]} players The first few waiting players.
 * @property {number} waiting
 * @property {number | null} starts_in_s
 */

/**
 * @typedef {object} Round
 * @property {number} space
 * @property {"won" | "lost" | "abandoned" | null} over
 * @property {number} enemies
 * @property {number} destroyed
 * @property {number} score
 * @property {{ id: string, name: string, seat: number, score: number, lives: number, left: boolean }[]} players
 */

export const TRIGGERS = /** @type {Trigger[]} */ (Object.keys(BUTTONS));

export class Referee {
  score = 0;
  canShoot = false;
  /** @type {string | null} The archetype of players' pets. */
  pet = null;
  /** @type {[number, number]} A player's size in the arcade. */
  box = [32, 16];
  /** @type {Map<string, string>} By player id. */
  names = new Map();
  /** @type {Lobby | null} */
  lobby = null;
  /** @type {Round | null} The current round, or the last round. */
  round = null;
  isReady = false;
  obstacles = new Obstacles();
  /** @type {SiegeRules | null} */
  siegeRules = null;
  /** @type {Siege | null} */
  siege = null;
  /** The length of a day, or 0 in a world without days. */
  #dayS = 0;
  /** @type {{ hour: number, tick: number } | null} The latest hour, and when it began. */
  #hour = null;

  /**
   * The time of day, from 0 to below 24, or `null` in a world without days.
   * @param {number} time World time.
   * @param {number} tickRate
   */
  hourAt(time, tickRate) {
    if (!this.#hour || !(this.#dayS > 0)) return null;
    const { hour, tick } = this.#hour;
    const now = (hour + Math.max(0, time - tick) / tickRate / this.#dayS * 24) % 24;
    return now >= 0 ? now : null;
  }

  /**
   * @param {Uint8Array} payload
   * @param {bigint} player The player whose round to keep. A spectator is sent every round.
   */
  handleMessage(payload, player) {
    const message = parse(payload);
    const hasPlayers = Array.isArray(message.players) && message.players.every(Boolean);
    if (message.type === "score") {
      this.score = Number(message.score);
    } else if (message.type === "rules" && Array.isArray(message.box)) {
      [this.canShoot, this.pet, this.box] = [Boolean(message.shot), message.pet, message.box];
      this.#dayS = Number(message.day_s);
      this.siegeRules = message.siege?.fence && message.siege.wall ? message.siege : null;
    } else if (message.type === "siege") {
      this.siege = message;
    } else if (message.type === "obstacles" && hasObstacleLists(message)) {
      this.obstacles.handleMessage(message, performance.now());
    } else if (message.type === "hour") {
      this.#hour = { hour: Number(message.hour), tick: Number(message.tick) };
    } else if (message.type === "names") {
      for (const [id, name] of Object.entries(message.names ?? {})) {
        if (name === null) this.names.delete(id);
        else this.names.set(id, String(name));
      }
    } else if (message.type === "lobby" && hasPlayers) {
      this.lobby = message;
    } else if (message.type === "round" && hasPlayers) {
      /** @type {Round} */
      const round = message;
      if (round.players.some(({ id }) => id === String(player))) [this.round, this.isReady] = [round, false];
    }
  }

  /**
   * @param {{ direction: Point, pressed: Trigger[], target: bigint, aim: Point, builds: BuildRequest[] }} intent
   * @param {Engine | undefined} engine The referee reads directions on the engine's ground axes.
   * @returns {Input}
   */
  input({ direction, pressed, target, aim, builds }, engine) {
    const coordinates = new Coordinates(engine);
    [direction, aim] = [direction, aim].map(({ x, y }) => ({ x, y: coordinates.flipped(y) }));
    // Send the aim even with a target, because the referee knows only the NPCs that are close by.
    const isAiming = pressed.includes("shoot");
    return {
      ...direction,
      buttons: pressed.reduce(
        (buttons, it) => buttons | BUTTONS[it],
        WANTS_NAMES | (this.isReady ? READY : 0),
      ),
      target: pressed.length > 0 ? target : 0n,
      payload: isAiming || builds.length > 0
        ? writePayload(isAiming ? aim : { x: 0, y: 0 }, builds)
        : undefined,
    };
  }
}

/** @type {(aim: Point, builds: BuildRequest[]) => Uint8Array} */
function writePayload(aim, builds) {
  const requests = builds.slice(0, MAX_BUILD_REQUESTS).flatMap((
    { tool, column, row },
  ) => [TOOLS.indexOf(tool) + 1, column, column >> 8, row, row >> 8]);
  return Uint8Array.of(Math.round(aim.x * 127), Math.round(aim.y * 127), ...requests);
}

/** @param {Record<string, unknown>} message */
function hasObstacleLists({ set, removed, hit, fell }) {
  return [set, removed, hit, fell].every((list) => Array.isArray(list) && list.every(Boolean));
}

/** @param {Uint8Array} payload */
function parse(payload) {
  try {
    return JSON.parse(new TextDecoder().decode(payload)) ?? {};
  } catch {
    return {};
  }
}
