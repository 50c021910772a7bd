// The entities in one client's view, with what drawing them takes: facing, fades, and the moments of hits and deaths.

import { Actor } from "./actor.js";
import { distance, easing } from "./camera.js";
import { Referee } from "./referee.js";

/** @import { Client, Entity } from "../../sdk/js/throng.js" */
/** @import { Spot } from "./camera.js" */
/** @import { Atlas } from "./land.js" */

const [FADE_MS, TURN_MS, OWN_EASE_MS] = [180, 70, 60];
const MAX_HAPPENINGS = 200;
export const HAPPENING_MS = 900;
/** One that stands and fights is taken to face the nearest opponent within this. The protocol has no facing. */
const FACES_WITHIN_M = 24;
/** Opponents are looked for among no more, so that a battle does not cost the square of its size. */
const MAX_FIGHTERS = 128;

/**
 * @typedef {object} Happening
 * @property {"hit" | "death" | "spark"} what
 * @property {Actor} actor
 * @property {Spot} at
 * @property {number} atMs
 * @property {number} lost The share of its health.
 */

export class Cast {
  /** @type {Map<Entity, Actor>} */
  actors = new Map();
  /** @type {Happening[]} */
  happenings = [];
  /** @type {Map<Actor, { what: "entered" | "changed", atMs: number }>} The latest news of each, for the overlay. */
  news = new Map();
  /** What the game server has told this client. */
  referee = new Referee();
  #atlas;

  /**
   * @param {Client} client
   * @param {Atlas} atlas
   * @param {bigint} [follows] The player whose view it shares, if not its own.
   */
  constructor(client, atlas, follows) {
    this.client = client;
    this.follows = follows;
    this.#atlas = atlas;
    for (const what of /** @type {const} */ (["entered", "changed"])) {
      client.on(what, (entity) => {
        const actor = this.actors.get(entity) ?? new Actor(entity);
        this.actors.set(entity, actor);
        this.news.set(actor, { what, atMs: performance.now() });
      });
    }
    client.on("welcome", () => this.referee = new Referee());
    client.on(
      "message",
      (payload) => this.referee.handleMessage(payload, follows ?? client.welcome?.player ?? 0n),
    );
    client.on("left", (entity) => {
      const actor = this.actors.get(entity);
      // One that was never drawn, as in a hidden tab, has no frames in which to fade.
      if (actor?.opacity && client.isConnected) actor.leftAt = client.worldTime() - 1;
      else if (actor) this.#remove(actor);
    });
  }

  /** The player whom the view follows. */
  get hero() {
    const entity = this.follows ? this.client.view.players.get(this.follows) : this.client.player;
    return entity && this.actors.get(entity);
  }

  /**
   * @param {bigint} id
   * @param {boolean} isPlayer
   */
  find(id, isPlayer = false) {
    const entity = (isPlayer ? this.client.view.players : this.client.view.npcs).get(id);
    return entity && this.actors.get(entity);
  }

  /**
   * The NPC nearest to `spot`, and one that can be attacked before any other.
   * @param {Spot} spot
   * @param {number} withinM
   */
  npcNear(spot, withinM) {
    const npcs = [...this.actors.values()].filter(({ entity, kind, leftAt }) =>
      !entity.isPlayer && !kind?.projectile && leftAt === null
    );
    return nearest(npcs.filter((it) => it.isFoe), spot, withinM) ?? nearest(npcs, spot, withinM);
  }

  /**
   * @param {number} nowMs
   * @param {number} elapsedMs
   */
  update(nowMs, elapsedMs) {
    const [time, hero] = [this.client.renderTime(nowMs), this.hero];
    const fighters = [...this.actors.values()].filter((it) =>
      it.health > 0 && (it.entity.isPlayer || it.mood !== "calm")
    )
      .sort((a, b) => Number(b.entity.isPlayer) - Number(a.entity.isPlayer)).slice(0, MAX_FIGHTERS);
    for (const actor of this.actors.values()) {
      const { entity } = actor;
      actor.learn(
        this.#atlas.kinds.get(entity.archetype),
        entity.isPlayer || entity.archetype === this.referee.pet,
      );
      const isStriking = actor.mood === "striking" && actor.health > 0;
      actor.victimAt = isStriking
        ? nearest(fighters.filter((it) => it.side !== actor.side), actor.at, FACES_WITHIN_M)?.at
        : undefined;
      this.#move(
        actor,
        time,
        elapsedMs,
        actor === hero && this.#atlas.world.mode !== "arcade" ? nowMs : null,
      );
      if (entity.health < actor.health && entity.life === actor.life) {
        actor.hitAtMs = nowMs;
        this.#note(entity.health > 0 ? "hit" : "death", actor, nowMs, actor.health - entity.health);
      }
      [actor.health, actor.life] = [entity.health, entity.life];
      this.#fade(actor, time, nowMs, elapsedMs);
    }
    this.happenings = this.happenings.filter(({ atMs }) => nowMs - atMs < HAPPENING_MS);
  }

  /**
   * @param {Actor} actor
   * @param {number} time
   * @param {number} elapsedMs
   * @param {number | null} forecastMs Draws it at this moment's world time, so that it answers the keys sooner.
   */
  #move(actor, time, elapsedMs, forecastMs) {
    const { entity } = actor;
    if (forecastMs !== null) time = this.client.worldTime(forecastMs);
    const [at, ahead] = [entity.positionAt(time), entity.positionAt(time + 0.5)];
    const share = forecastMs !== null && distance(at, actor.at) < 5 ? easing(elapsedMs, OWN_EASE_MS) : 1;
    actor.at = { x: actor.at.x + (at.x - actor.at.x) * share, y: actor.at.y + (at.y - actor.at.y) * share };
    const { from, to } = entity.segment;
    actor.isMoving = distance(at, ahead) > 0.002 && distance(from, to) > 0;
    if (actor.isMoving) actor.heading = bearing(from, to);
    else if (actor.victimAt) actor.heading = bearing(at, actor.victimAt);
    const turn = Math.atan2(Math.sin(actor.heading - actor.facing), Math.cos(actor.heading - actor.facing));
    actor.facing += turn * (actor.opacity === 0 ? 1 : easing(elapsedMs, TURN_MS));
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
    actor.opacity = Math.max(0, Math.min(1, actor.opacity + (hasGone || !isDue ? -step : step)));
    if (!hasGone || actor.opacity > 0) return;
    if (actor.kind?.projectile) this.#note("spark", actor, nowMs, 0);
    this.#remove(actor);
  }

  /** @param {Actor} actor */
  #remove(actor) {
    this.actors.delete(actor.entity);
    this.news.delete(actor);
  }

  /**
   * @param {Happening["what"]} what
   * @param {Actor} actor
   * @param {number} atMs
   * @param {number} lost
   */
  #note(what, actor, atMs, lost) {
    if (this.happenings.length < MAX_HAPPENINGS) {
      this.happenings.push({ what, actor, at: actor.at, atMs, lost });
    }
  }
}

/**
 * @param {Actor[]} actors
 * @param {Spot} spot
 * @param {number} withinM
 */
function nearest(actors, spot, withinM) {
  let found;
  for (const actor of actors) {
    const awayM = distance(actor.at, spot);
    if (awayM <= withinM) [found, withinM] = [actor, awayM];
  }
  return found;
}

/**
 * @param {Spot} from
 * @param {Spot} to
 */
function bearing(from, to) {
  return Math.atan2(to.y - from.y, to.x - from.x);
}
