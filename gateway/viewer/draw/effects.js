// Sparks, bursts and numbers where something has just been hit or has died.

import { HAPPENING_MS } from "../cast.js";
import { BAD, disc, hash, label, line, ring, TURN } from "./pen.js";

/** @import { Actor } from "../actor.js" */
/** @import { Frame } from "./pen.js" */

const SPARKS = { spark: 4, hit: 7, death: 16 };
const HURT_MS = 450;

/**
 * @param {Frame} frame
 * @param {(actor: Actor) => { colour: string, radius: number }} lookOf With the radius in pixels.
 * @param {boolean} showsDamage Quick fire would pile the numbers up.
 */
export function drawEffects({ pen, camera, cast, nowMs }, lookOf, showsDamage = true) {
  for (const { what, actor, at, atMs, lost } of cast.happenings) {
    const [{ x, y }, { colour, radius }] = [camera.toScreen(at), lookOf(actor)];
    const age = (nowMs - atMs) / HAPPENING_MS;
    const burst = Math.min(1, age * (what === "death" ? 1.3 : 2.6));
    const reach = (1 - (1 - burst) ** 3) * radius * { spark: 1, hit: 2, death: 3.4 }[what];
    pen.globalAlpha = 1 - burst;
    if (what === "death") {
      disc(pen, "#fff3d0", x, y, radius * 1.4 * (1 - burst) ** 2);
      ring(pen, colour, 1 + 3 * (1 - burst), x, y, reach * 0.55);
    }
    for (let n = 0; n < SPARKS[what]; n++) {
      const [angle, far] = [TURN * hash(atMs, n), reach * (0.55 + 0.6 * hash(atMs, n, 1))];
      const [outX, outY, tail] = [Math.cos(angle) * far, Math.sin(angle) * far, 0.6 + 0.4 * burst];
      line(pen, n % 2 ? colour : "#fff3d0", Math.max(1.5, radius * 0.14), [
        x + outX * tail,
        y + outY * tail,
        x + outX,
        y + outY,
      ]);
    }
    // A player's health is the game server's to count.
    const points = actor.kind && !actor.kind.projectile ? Math.round(lost * actor.kind.health) : 0;
    pen.globalAlpha = Math.min(1, 3 * (1 - age));
    if (showsDamage && points > 0 && radius > 5) {
      label(
        pen,
        "#ffffff",
        `−${points}`,
        x + radius * (3 * hash(atMs, lost * 255) - 1.5),
        y - radius * 1.6 - 26 * age,
        14,
      );
    }
  }
  pen.globalAlpha = 1;
  const hurt = 1 - (nowMs - (cast.hero?.hitAtMs ?? -Infinity)) / HURT_MS;
  if (hurt <= 0) return;
  const [middleX, middleY] = [camera.width / 2, camera.height / 2];
  const glow = pen.createRadialGradient(middleX, middleY, 0, middleX, middleY, Math.hypot(middleX, middleY));
  glow.addColorStop(0.65, `${BAD}00`);
  glow.addColorStop(1, `rgb(255 70 70 / ${0.3 * hurt})`);
  pen.fillStyle = glow;
  pen.fillRect(0, 0, camera.width, camera.height);
}
