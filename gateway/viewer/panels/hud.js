// The player's connection, health and score, and the time of day.

import { byId, counted, rate, setText } from "../dom.js";
import { healthColour } from "../draw/actors.js";

/** @import { Client } from "../../../sdk/js/throng.js" */

const [DAWN_HOUR, DUSK_HOUR] = [6, 20];

export class Hud {
  #sample = { atMs: 0, bytes: 0, perSecond: 0 };

  /**
   * @param {Client} client The client whose view is shown.
   * @param {number} nowMs
   */
  showConnection(client, nowMs) {
    const [{ bytesReceived: bytes, roundTripMs }, before] = [client.stats, this.#sample];
    if (nowMs - before.atMs >= 1000) {
      this.#sample = {
        atMs: nowMs,
        bytes,
        perSecond: Math.max(0, bytes - before.bytes) * 1000 / (nowMs - before.atMs),
      };
    }
    const parts = [
      `${counted(client.view.npcs.size, "NPC")} in view`,
      rate(this.#sample.perSecond),
      `${Math.round(roundTripMs ?? 0)} ms`,
    ];
    byId("link").classList.toggle("connected", client.isConnected);
    setText(byId("link-text"), client.isConnected ? parts.join(" · ") : "Not connected");
  }

  /** @param {number | null} hour */
  showClock(hour) {
    byId("clock").hidden = hour === null;
    if (hour === null) return;
    // A game's minutes pass too quickly to read, so the clock moves ten minutes at a time.
    const digits = [Math.floor(hour), Math.floor(hour % 1 * 6) * 10].map((it) => String(it).padStart(2, "0"));
    setText(byId("clock"), digits.join(":"));
    byId("clock").classList.toggle("night", hour < DAWN_HOUR || hour >= DUSK_HOUR);
  }

  /**
   * @param {string} name
   * @param {number | undefined} health
   * @param {number} score
   */
  showPlayer(name, health, score) {
    byId("vitals").hidden = health === undefined;
    setText(byId("player-name"), name);
    setText(byId("score"), `Score ${score.toLocaleString("en")}`);
    Object.assign(byId("health").style, {
      width: `${(health ?? 0) * 100}%`,
      background: healthColour(health ?? 0),
    });
  }
}
