/** @import { Entity } from "../../sdk/js/throng.js" */
/** @import { Spot } from "./camera.js" */
/** @import { Ability, Kind } from "./gateway.js" */

const PLAYERS = "players";

/** @typedef {"calm" | "hostile" | "striking" | "rallying" | "fleeing" | "stunned" | "returning"} Mood */

/** @type {[RegExp, Mood][]} Worlds name their own actions, so these go by the usual words. */
const MOODS = [
  [/stun/i, "stunned"],
  [/flee|bolt|keep_away/i, "fleeing"],
  [/rally|howl/i, "rallying"],
  [/return|home|evad/i, "returning"],
  [/attack|strike|bite/i, "striking"],
  [/chase|retaliat|charg|hunt/i, "hostile"],
];

/** One entity, as it is being drawn. */
export class Actor {
  /** @type {Spot} */
  at = { x: 0, y: 0 };
  /** In radians, clockwise from east. */
  facing = 0;
  opacity = 0;
  isMoving = false;
  side = "";
  hitAtMs = -Infinity;
  /** @type {Kind | undefined} */
  kind;
  /** @type {Mood} */
  mood = "calm";
  /** @type {string | undefined} */
  action;
  /** @type {Ability | undefined} What it is winding up. */
  ability;
  /** @type {Spot | undefined} Where the one whom it is taken to be fighting is. */
  victimAt;
  /** @type {number | null} The world time at which it left the view. */
  leftAt = null;

  /** @param {Entity} entity */
  constructor(entity) {
    this.entity = entity;
    this.health = entity.health;
    this.life = entity.life;
    this.heading = this.facing = entity.isPlayer ? 0 : Number(entity.id % 628n) * 2.4;
  }

  get isWithPlayers() {
    return this.side === PLAYERS;
  }

  /** Whether a player could attack it. */
  get isFoe() {
    return !this.isWithPlayers && this.health > 0;
  }

  /**
   * Takes in its kind and its action.
   * @param {Kind | undefined} kind
   * @param {boolean} isWithPlayers
   */
  learn(kind, isWithPlayers) {
    const { action } = this.entity;
    this.side = isWithPlayers ? PLAYERS : kind?.faction ?? "";
    if (action === this.action && kind === this.kind) return;
    [this.action, this.kind, this.ability] = [
      action,
      kind,
      kind?.abilities.find((it) => it.action === action),
    ];
    this.mood = MOODS.find(([words]) => words.test(action ?? ""))?.[1] ??
      (this.ability ? "striking" : "calm");
  }
}
