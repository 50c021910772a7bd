// Sparks, bursts and numbers where something has just been hit or has died.

import { EFFECT_MS } from "../actors.js";
import { BAD, disc, hash, label, line, ring, TAU } from "./primitives.js";

/** @import { Actor } from "../actor.js" */
/** @import { Frame } from "./primitives.js" */

const SPARKS = { spark: 4, hit: 7, death: 16 };
const HURT_MS = 450;

/**
 * @param {Frame} frame
 * @param {(actor: Actor) => { colour: string, radius: number }} styleOf The radius is in pixels.
 * @param {boolean} showsDamage Whether to draw damage numbers, which rapid fire would pile up.
 */
export function drawEffects({ ctx, camera, actors, nowMs }, styleOf, showsDamage = true) {
  for (const { what, actor, at, atMs, lost } of actors.effects) {
    const [{ x, y }, { colour, radius }] = [camera.toScreen(at), styleOf(actor)];
    const age = (nowMs - atMs) / EFFECT_MS;
    const burst = Math.min(1, age * (what === "death" ? 1.3 : 2.6));
    const reach = (1 - (1 - burst) ** 3) * radius * { spark: 1, hit: 2, death: 3.4 }[what];
    ctx.globalAlpha = 1 - burst;
    if (what === "death") {
      disc(ctx, "#fff3d0", x, y, radius * 1.4 * (1 - burst) ** 2);
      ring(ctx, colour, 1 + 3 * (1 - burst), x, y, reach * 0.55);
    }
    for (let n = 0; n < SPARKS[what]; n++) {
      const [angle, far] = [TAU * hash(atMs, n), reach * (0.55 + 0.6 * hash(atMs, n, 1))];
      const [outX, outY, tail] = [Math.cos(angle) * far, Math.sin(angle) * far, 0.6 + 0.4 * burst];
      line(ctx, n % 2 ? colour : "#fff3d0", Math.max(1.5, radius * 0.14), [
        x + outX * tail,
        y + outY * tail,
        x + outX,
        y + outY,
      ]);
    }
    // Players get no damage numbers, because only the game server knows their health in points.
    const points = actor.kind && !actor.kind.projectile ? Math.round(lost * actor.kind.health) : 0;
    ctx.globalAlpha = Math.min(1, 3 * (1 - age));
    if (showsDamage && points > 0 && radius > 5) {
      label(
        ctx,
        "#ffffff",
        `−${points}`,
        x + radius * (3 * hash(atMs, lost * 255) - 1.5),
        y - radius * 1.6 - 26 * age,
        14,
      );
    }
  }
  ctx.globalAlpha = 1;
  const hurt = 1 - (nowMs - (actors.focusPlayer?.hitAtMs ?? -Infinity)) / HURT_MS;
  if (hurt <= 0) return;
  const [middleX, middleY] = [camera.width / 2, camera.height / 2];
  const glow = ctx.createRadialGradient(middleX, middleY, 0, middleX, middleY, Math.hypot(middleX, middleY));
  glow.addColorStop(0.65, `${BAD}00`);
  glow.addColorStop(1, `rgb(255 70 70 / ${0.3 * hurt})`);
  ctx.fillStyle = glow;
  ctx.fillRect(0, 0, camera.width, camera.height);
}
