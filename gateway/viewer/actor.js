// The drawing state of one entity.

import { activityOf } from "./draw/activities.js";

/** @import { Entity, Point } from "../../sdk/js/throng.js" */
/** @import { Activity } from "./draw/activities.js" */
/** @import { Ability, Kind } from "./gateway.js" */

const PLAYERS = "players";

/** @typedef {"calm" | "hostile" | "striking" | "rallying" | "fleeing" | "stunned" | "returning"} Mood */

/** @type {[RegExp, Mood][]} Worlds name their own actions, so moods are guessed from common words. */
const MOODS = [
  [/stun/i, "stunned"],
  [/flee|bolt|keep_away|startle/i, "fleeing"],
  [/rally|howl/i, "rallying"],
  [/return|home|evad/i, "returning"],
  [/attack|strike|bite/i, "striking"],
  [/chase|retaliat|charg|hunt/i, "hostile"],
];

/** One entity, with the state needed to draw it. */
export class Actor {
  /** @type {Point} */
  at = { x: 0, y: 0, z: 0 };
  /** In radians, clockwise from east. */
  facing = 0;
  /** The facing that a player is turning to. Only NPCs have a facing on the server. */
  heading = 0;
  opacity = 0;
  isMoving = false;
  /** False if the entity is on a floor of a level that is cut away or covered. */
  isOnShownFloor = true;
  side = "";
  hitAtMs = -Infinity;
  /** @type {Kind | undefined} */
  kind;
  /** @type {Mood} */
  mood = "calm";
  /** @type {string | undefined} */
  action;
  /** @type {Ability | undefined} The ability that the entity is winding up. */
  ability;
  /** @type {Activity | undefined} */
  activity;
  /** @type {number | null} The world time at which the entity left the view. */
  leftAt = null;

  /** @param {Entity} entity */
  constructor(entity) {
    this.entity = entity;
    this.health = entity.health;
    this.life = entity.life;
  }

  get isWithPlayers() {
    return this.side === PLAYERS;
  }

  /** Whether a player could attack the entity. */
  get isEnemy() {
    return !this.isWithPlayers && this.health > 0;
  }

  /**
   * Updates the actor's side, ability, activity and mood from its kind and its current action.
   * @param {Kind | undefined} kind
   * @param {boolean} isWithPlayers
   */
  refresh(kind, isWithPlayers) {
    const { action } = this.entity;
    this.side = isWithPlayers ? PLAYERS : kind?.faction ?? "";
    if (action === this.action && kind === this.kind) return;
    [this.action, this.kind, this.ability] = [
      action,
      kind,
      kind?.abilities.find((it) => it.action === action),
    ];
    this.activity = activityOf(action ?? "");
    this.mood = MOODS.find(([words]) => words.test(action ?? ""))?.[1] ??
      (this.ability && !this.activity ? "striking" : "calm");
  }
}
