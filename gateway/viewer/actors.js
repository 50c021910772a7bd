// The entities in one client's view, with their drawing state: facing, fades, and the times of hits and deaths.

import { Actor } from "./actor.js";
import { distance, easing } from "./camera.js";
import { Referee } from "./referee.js";
import { Telegraphs } from "./telegraphs.js";

/** @import { Client, Entity } from "../../sdk/js/throng.js" */
/** @import { Point } from "./camera.js" */
/** @import { MapLoader } from "./map.js" */

const [FADE_MS, TURN_MS, OWN_EASE_MS] = [180, 70, 60];
const OTHER_FLOOR_OPACITY = 0.25;
const MAX_EFFECTS = 200;
export const EFFECT_MS = 900;

/**
 * @typedef {object} Effect
 * @property {"hit" | "death" | "spark"} what
 * @property {Actor} actor
 * @property {Point} at
 * @property {number} atMs
 * @property {number} lost The fraction of the actor's health that was lost.
 */

export class Actors {
  /** @type {Map<Entity, Actor>} */
  byEntity = new Map();
  /** @type {Effect[]} */
  effects = [];
  telegraphs = new Telegraphs();
  /** @type {Map<Actor, { what: "entered" | "changed", atMs: number }>} Each actor's latest update, for the packets overlay. */
  updates = new Map();
  /** The state that the game server has sent to this client. */
  referee = new Referee();
  #mapLoader;

  /**
   * @param {Client} client
   * @param {MapLoader} mapLoader
   * @param {bigint} [follows] The player whose view the client shares, if it is a spectator.
   */
  constructor(client, mapLoader, follows) {
    this.client = client;
    this.follows = follows;
    this.#mapLoader = mapLoader;
    for (const what of /** @type {const} */ (["entered", "changed"])) {
      client.on(what, (entity) => {
        const actor = this.byEntity.get(entity) ?? new Actor(entity);
        this.byEntity.set(entity, actor);
        this.updates.set(actor, { what, atMs: performance.now() });
      });
    }
    client.on("welcome", () => this.referee = new Referee());
    client.on(
      "message",
      (payload) => this.referee.handleMessage(payload, follows ?? client.welcome?.player ?? 0n),
    );
    client.on("left", (entity) => {
      const actor = this.byEntity.get(entity);
      // An actor that was never drawn, as in a hidden tab, has no frames in which to fade.
      if (actor?.opacity && client.isConnected) actor.leftAt = client.worldTime() - 1;
      else if (actor) this.#remove(actor);
    });
  }

  /** The player whom the view follows. */
  get focusPlayer() {
    const entity = this.follows ? this.client.view.players.get(this.follows) : this.client.player;
    return entity && this.byEntity.get(entity);
  }

  /**
   * @param {bigint} id
   * @param {boolean} isPlayer
   */
  find(id, isPlayer = false) {
    const entity = (isPlayer ? this.client.view.players : this.client.view.npcs).get(id);
    return entity && this.byEntity.get(entity);
  }

  /**
   * The NPC nearest to `point`. An attackable NPC is preferred to any other.
   * @param {Point} point
   * @param {number} withinM
   */
  npcNear(point, withinM) {
    const npcs = [...this.byEntity.values()].filter(({ entity, kind, leftAt, isOnShownFloor }) =>
      !entity.isPlayer && !kind?.projectile && leftAt === null && isOnShownFloor
    );
    return nearest(npcs.filter((it) => it.isEnemy), point, withinM) ?? nearest(npcs, point, withinM);
  }

  /**
   * @param {number} nowMs
   * @param {number} elapsedMs
   */
  update(nowMs, elapsedMs) {
    const [time, focusPlayer] = [this.client.renderTime(nowMs), this.focusPlayer];
    for (const actor of this.byEntity.values()) {
      const { entity } = actor;
      actor.refresh(
        this.#mapLoader.kinds.get(entity.archetype),
        entity.isPlayer || entity.archetype === this.referee.pet,
      );
      this.#move(
        actor,
        time,
        elapsedMs,
        actor === focusPlayer && this.#mapLoader.world.mode !== "arcade" ? nowMs : null,
      );
      actor.isOnShownFloor = this.#mapLoader.gameMap?.level?.shows(actor.at) ?? true;
      if (entity.health < actor.health && entity.life === actor.life) {
        actor.hitAtMs = nowMs;
        this.#addEffect(entity.health > 0 ? "hit" : "death", actor, nowMs, actor.health - entity.health);
      }
      [actor.health, actor.life] = [entity.health, entity.life];
      this.#fade(actor, time, nowMs, elapsedMs);
    }
    const { view, welcome } = this.client;
    this.telegraphs.update(view.npcs.values(), this.client.worldTime(nowMs), welcome?.tickRate ?? 1);
    this.effects = this.effects.filter(({ atMs }) => nowMs - atMs < EFFECT_MS);
  }

  /**
   * @param {Actor} actor
   * @param {number} time
   * @param {number} elapsedMs
   * @param {number | null} forecastMs Draws the actor at this moment's world time, so that keys respond sooner.
   */
  #move(actor, time, elapsedMs, forecastMs) {
    const { entity } = actor;
    if (forecastMs !== null) time = this.client.worldTime(forecastMs);
    const [at, ahead] = [entity.positionAt(time), entity.positionAt(time + 0.5)];
    const fraction = forecastMs !== null && distance(at, actor.at) < 5 ? easing(elapsedMs, OWN_EASE_MS) : 1;
    actor.at = {
      x: actor.at.x + (at.x - actor.at.x) * fraction,
      y: actor.at.y + (at.y - actor.at.y) * fraction,
      z: at.z,
    };
    const { from, to } = entity.segment;
    actor.isMoving = distance(at, ahead) > 0.002 && distance(from, to) > 0;
    if (!entity.isPlayer) {
      actor.facing = entity.facingAt(time);
      return;
    }
    if (actor.isMoving) actor.heading = bearing(from, to);
    const angle = Math.atan2(Math.sin(actor.heading - actor.facing), Math.cos(actor.heading - actor.facing));
    actor.facing += angle * (actor.opacity === 0 ? 1 : easing(elapsedMs, TURN_MS));
  }

  /**
   * @param {Actor} actor
   * @param {number} time
   * @param {number} nowMs
   * @param {number} elapsedMs
   */
  #fade(actor, time, nowMs, elapsedMs) {
    const hasGone = actor.leftAt !== null && time >= actor.leftAt;
    const step = actor.kind?.projectile ? 1 : elapsedMs / FADE_MS;
    const isDue = !actor.kind?.projectile || actor.opacity > 0 || time >= actor.entity.segment.start;
    const wanted = hasGone || !isDue ? 0 : actor.isOnShownFloor ? 1 : OTHER_FLOOR_OPACITY;
    actor.opacity = Math.max(actor.opacity - step, Math.min(actor.opacity + step, wanted));
    if (!hasGone || actor.opacity > 0) return;
    if (actor.kind?.projectile) this.#addEffect("spark", actor, nowMs, 0);
    this.#remove(actor);
  }

  /** @param {Actor} actor */
  #remove(actor) {
    this.byEntity.delete(actor.entity);
    this.updates.delete(actor);
  }

  /**
   * @param {Effect["what"]} what
   * @param {Actor} actor
   * @param {number} atMs
   * @param {number} lost
   */
  #addEffect(what, actor, atMs, lost) {
    if (this.effects.length < MAX_EFFECTS && actor.isOnShownFloor) {
      this.effects.push({ what, actor, at: actor.at, atMs, lost });
    }
  }
}

/**
 * @param {Actor[]} actors
 * @param {Point} point
 * @param {number} withinM
 */
function nearest(actors, point, withinM) {
  let found;
  for (const actor of actors) {
    const awayM = distance(actor.at, point);
    if (awayM <= withinM) [found, withinM] = [actor, awayM];
  }
  return found;
}

/**
 * @param {Point} from
 * @param {Point} to
 */
function bearing(from, to) {
  return Math.atan2(to.y - from.y, to.x - from.x);
}
