// The telegraphs to draw. A telegraph is kept for a moment after the server drops it, to flash or to fade.
//
// Telegraphs run on world time, as the player's own figure does. The render time would show the landing too late.

/** @import { Entity, Telegraph } from "../../sdk/js/throng.js" */

/** How long a telegraph takes to fade. */
export const FADE_S = 0.4;
/** A node tests an attack against the position that the player had this many ticks before. */
const REPORT_TICKS = 2;

/**
 * @typedef {object} ShownTelegraph
 * @property {Telegraph} telegraph
 * @property {number} seenAt When the client first had the telegraph.
 * @property {number} endsAt The telegraph's own end, or the earlier time at which the server dropped the telegraph.
 */

/**
 * How full a wind-up is, from 0 to 1. A player who is drawn outside the shape by the time it is full is not hit.
 * @param {ShownTelegraph} shown
 * @param {number} time World time.
 */
export function fillOf({ telegraph, seenAt, endsAt }, time) {
  const [fullAt, until] = [telegraph.landsAt - REPORT_TICKS, Math.min(time, endsAt)];
  return until >= fullAt ? 1 : until <= seenAt ? 0 : (until - seenAt) / (fullAt - seenAt);
}

export class Telegraphs {
  /** @type {Map<string, ShownTelegraph>} */
  #shown = new Map();

  [Symbol.iterator]() {
    return this.#shown.values();
  }

  /**
   * @param {Iterable<Entity>} npcs
   * @param {number} time World time.
   * @param {number} tickRate
   */
  update(npcs, time, tickRate) {
    // Every telegraph ends now, unless its NPC still has it.
    for (const shown of this.#shown.values()) shown.endsAt = Math.min(shown.endsAt, time);
    for (const npc of npcs) {
      for (const telegraph of npc.telegraphs) {
        const key = `${npc.id} ${telegraph.startsAt} ${telegraph.action}`;
        this.#shown.set(key, {
          telegraph,
          seenAt: this.#shown.get(key)?.seenAt ?? time,
          endsAt: telegraph.endsAt,
        });
      }
    }
    for (const [key, { endsAt }] of this.#shown) {
      if (time > endsAt + FADE_S * tickRate) this.#shown.delete(key);
    }
  }
}
