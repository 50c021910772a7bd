// Draws worlds/arcade: neon ships over a drifting sky. Each ship fills the box with which it collides.

import { drawEffects } from "./effects.js";
import { disc, hash, hashText, label, line, TAU, trace } from "./primitives.js";

/** @import { Point } from "../camera.js" */
/** @import { Actor } from "../actor.js" */
/** @import { Frame, Context2D } from "./primitives.js" */

export const PILOT_COLOURS = ["#4de3ff", "#8dff6b", "#ffe14d", "#c79bff"];
const STARS = 150;
const FLASH_MS = 90;

/** Half of each ship's outline, nose first, in a box from -1 to 1. */
const HULLS = {
  pilot: [1, 0, 0.25, 0.28, -0.25, 0.4, -0.7, 1, -1, 1, -0.7, 0.32, -0.85, 0],
  basic: [0.55, 0, 0.35, 0.35, 1, 0.6, 0.2, 1, -0.55, 0.85, -1, 0.35, -0.75, 0],
  dart: [1, 0, -0.3, 0.45, -1, 1, -0.55, 0],
  tank: [1, 0.14, 0.55, 0.14, 0.55, 0.5, 0.85, 0.7, 0.6, 1, -0.75, 1, -1, 0.55, -1, 0],
};

/**
 * @param {Frame} frame
 * @param {Point} size
 * @param {[number, number]} pilotBox
 * @param {(player: bigint) => string | undefined} nameOf
 */
export function drawArcade(frame, size, pilotBox, nameOf) {
  const { ctx, camera, actors } = frame;
  const [x, y, width, height] = camera.rectangle([0, 0, size.x, size.y]);
  /** @param {Actor} actor */
  const styleOf = ({ entity, kind }) => {
    const [length, breadth] = (kind?.box ?? pilotBox).map((metres) => metres * camera.pixelsPerM / 2);
    const { colour, hull } = entity.isPlayer
      ? { colour: PILOT_COLOURS[entity.archetypeIndex % PILOT_COLOURS.length], hull: HULLS.pilot }
      : enemyOf(entity.archetype ?? "");
    return { colour, hull, length, breadth, radius: Math.max(length, breadth) };
  };
  ctx.fillStyle = "#05030f";
  ctx.fillRect(0, 0, camera.width, camera.height);
  ctx.save();
  ctx.beginPath();
  ctx.rect(x, y, width, height);
  ctx.clip();
  ctx.translate(x, y);
  drawSky(frame, width, height);
  ctx.translate(-x, -y);
  for (const actor of actors.byEntity.values()) {
    if (actor.health === 0) continue;
    const [at, style] = [camera.toScreen(actor.at), styleOf(actor)];
    ctx.save();
    ctx.globalAlpha = actor.opacity;
    ctx.translate(at.x, at.y);
    if (actor.entity.isPlayer) label(ctx, style.colour, nameOf(actor.entity.id) ?? "", 0, style.breadth + 14);
    else if (actor.health < 1) {
      const top = -style.radius - 8;
      line(ctx, "#ffffff33", 3, [-style.length, top, style.length, top]);
      line(ctx, style.colour, 3, [-style.length, top, style.length * (2 * actor.health - 1), top]);
    }
    if (!actor.entity.isPlayer) ctx.rotate(actor.facing);
    if (actor.kind?.projectile) drawBolt(ctx, style.length, style.breadth);
    else drawShip(frame, actor, style);
    ctx.restore();
  }
  ctx.restore();
  [ctx.strokeStyle, ctx.lineWidth] = ["#ff4fa366", 1.5];
  ctx.strokeRect(x - 1, y - 1, width + 2, height + 2);
  drawEffects(frame, styleOf, false);
}

/** @param {string} archetype */
function enemyOf(archetype) {
  if (/kamikaze|dart/i.test(archetype)) return { colour: "#ffa033", hull: HULLS.dart };
  if (/tank|boss/i.test(archetype)) return { colour: "#b06bff", hull: HULLS.tank };
  const hue = /basic/i.test(archetype) ? 331 : Math.round(360 * hashText(archetype));
  return { colour: `hsl(${hue} 100% 65%)`, hull: HULLS.basic };
}

/** @type {(frame: Frame, width: number, height: number) => void} */
function drawSky({ ctx, nowMs }, width, height) {
  const sky = ctx.createLinearGradient(0, 0, 0, height);
  ["#07051c", "#140b38", "#35104f"].forEach((colour, n) => sky.addColorStop(n / 2, colour));
  ctx.fillStyle = sky;
  ctx.fillRect(0, 0, width, height);
  for (let n = 0; n < STARS; n++) {
    const near = hash(n, 0) ** 3;
    const x = (1 - (hash(n, 1) + nowMs * (0.00001 + 0.00016 * near)) % 1) * (width + 40) - 20;
    line(ctx, `rgb(215 225 255 / ${0.3 + 0.2 * near})`, 1 + near, [
      x,
      hash(n, 2) * height,
      x + 0.2 + width * 0.004 * near,
      hash(n, 2) * height,
    ]);
  }
  const [planetX, planetY, radius] = [width * 0.74, height * 0.4, Math.min(width, height) * 0.15];
  const glow = ctx.createLinearGradient(
    planetX - radius,
    planetY - radius,
    planetX + radius / 2,
    planetY + radius,
  );
  ["#4a2a8a", "#170d3c"].forEach((colour, n) => glow.addColorStop(n, colour));
  ctx.fillStyle = glow;
  ctx.beginPath();
  ctx.arc(planetX, planetY, radius, 0, TAU);
  ctx.fill();
  [ctx.strokeStyle, ctx.lineWidth] = ["#7a55c840", radius * 0.09];
  ctx.beginPath();
  ctx.ellipse(planetX, planetY, radius * 1.7, radius * 0.36, -0.3, -0.96, Math.PI + 0.96);
  ctx.stroke();
  for (const [layer, colour] of ["#1d0c3c", "#0d0624"].entries()) {
    const [step, shift] = [width * (0.05 + 0.03 * layer), nowMs * width * (1 + 2 * layer) / 60_000];
    const peaks = Array.from({ length: Math.ceil(width / step) + 2 }, (_, n) => [
      n * step - shift % step,
      height * (0.86 + 0.06 * layer + 0.07 * hash(Math.floor(shift / step) + n, layer, 3)),
    ]);
    line(ctx, layer ? "#ff4fa366" : "#8a55ff44", 3, peaks.flat());
    trace(ctx, [...peaks.flat(), width, height, 0, height]);
    ctx.fillStyle = colour;
    ctx.fill();
  }
}

/**
 * @param {Frame} frame
 * @param {Actor} actor
 * @param {{ colour: string, hull: number[], length: number, breadth: number }} style
 */
function drawShip({ ctx, nowMs }, actor, { colour, hull, length, breadth }) {
  const flame = length * (1.5 + 0.5 * hash(nowMs / 40, Number(actor.entity.id % 997n)));
  trace(ctx, [-length * 0.7, breadth * 0.26, -flame, 0, -length * 0.7, -breadth * 0.26]);
  ctx.fillStyle = "#ffc46bb0";
  ctx.fill();
  const half = Array.from(
    { length: hull.length / 2 },
    (_, n) => [hull[2 * n] * length, hull[2 * n + 1] * breadth],
  );
  trace(ctx, [...half, ...half.map(([x, y]) => [x, -y]).reverse()].flat());
  ctx.closePath();
  ctx.fillStyle = nowMs - actor.hitAtMs < FLASH_MS ? "#ffffff" : "#120b2e";
  ctx.fill();
  [ctx.strokeStyle, ctx.fillStyle] = [colour, colour];
  for (const [alpha, width] of [[0.1, 11], [0.22, 6], [1, 2]]) {
    [ctx.globalAlpha, ctx.lineWidth] = [actor.opacity * alpha, width];
    ctx.stroke();
  }
  ctx.globalAlpha = actor.opacity * 0.25;
  ctx.fill();
  ctx.globalAlpha = actor.opacity;
  disc(ctx, "#ffffff", length * 0.05, 0, breadth * 0.16);
}

/** @type {(ctx: Context2D, length: number, breadth: number) => void} */
function drawBolt(ctx, length, breadth) {
  const width = Math.max(2, breadth * 1.4);
  line(ctx, "#ffe14d28", width * 0.8, [-length * 5, 0, 0, 0]);
  line(ctx, "#ffe14d50", width * 2.2, [-length, 0, length, 0]);
  line(ctx, "#fffbe0", width, [-length, 0, length, 0]);
}
