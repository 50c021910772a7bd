// Draws the shapes of attacks on the ground: filling until they land, flashing, and then lingering.

import { FADE_S, fillOf } from "../telegraphs.js";
import { disc, hash, line, OUTLINE, ring, TAU } from "./primitives.js";

/** @import { Shape } from "../../../sdk/js/throng.js" */
/** @import { Level } from "../level.js" */
/** @import { ShownTelegraph } from "../telegraphs.js" */
/** @import { Context2D, Frame } from "./primitives.js" */

/** @typedef {{ base: string, edge: string, bright: string, pool: string }} Palette */

/** @type {Palette} */
const HARMFUL = { base: "#ff2e3a", edge: "#ff8a70", bright: "#ffe3a3", pool: "#ff7a1a" };
/** @type {Palette} */
const HELPFUL = { base: "#3fc6ff", edge: "#a5e9ff", bright: "#f0fdff", pool: "#5fe0e8" };
const FLASH_S = 0.35;
const BUBBLES_PER_SQUARE_M = 0.9;
const MAX_BUBBLES = 60;
const MAX_CHEVRONS = 40;

/**
 * One telegraph in one frame. `ctx` draws in metres, from the shape's origin and with x along its direction.
 * @typedef {{ ctx: Context2D, shape: Shape, palette: Palette, pixelM: number, nowS: number, seed: number }} Brush
 */

/** @type {(frame: Frame, level: Level | null) => void} */
export function drawTelegraphs(frame, level) {
  const { actors, camera } = frame;
  // The oldest are drawn first, so that a pool does not hide a wind-up.
  for (const shown of [...actors.telegraphs].sort((a, b) => a.telegraph.startsAt - b.telegraph.startsAt)) {
    const { origin: { x, y }, shape } = shown.telegraph;
    if (level && !level.shows(shown.telegraph.origin)) continue;
    const reachM = lengthOf(shape) + (shape.kind === "line" ? shape.width : 0);
    if (camera.sees([x - reachM, y - reachM, x + reachM, y + reachM])) drawTelegraph(frame, shown);
  }
}

/** @type {(frame: Frame, shown: ShownTelegraph) => void} */
function drawTelegraph({ ctx, camera, actors: { client }, nowMs }, shown) {
  const { telegraph, endsAt } = shown;
  const { shape, origin, direction, startsAt, landsAt, isHelpful } = telegraph;
  const [time, { x, y }] = [client.worldTime(nowMs), camera.toScreen(origin)];
  const secondsSince = (/** @type {number} */ tick) => (time - tick) / (client.welcome?.tickRate ?? 1);
  const [palette, pixelM] = [isHelpful ? HELPFUL : HARMFUL, 1 / camera.pixelsPerM];
  const brush = { ctx, shape, palette, pixelM, nowS: nowMs / 1000, seed: startsAt };
  const hasLanded = Math.min(time, endsAt) >= landsAt;
  ctx.save();
  ctx.translate(x, y);
  ctx.rotate(direction);
  ctx.scale(camera.pixelsPerM, camera.pixelsPerM);
  ctx.lineJoin = "round";
  ctx.globalAlpha = Math.max(0, Math.min(1, 1 - secondsSince(endsAt) / FADE_S));
  if (!hasLanded) drawWindUp(brush, fillOf(shown, time));
  else if (telegraph.endsAt > landsAt) drawActive(brush);
  if (hasLanded && secondsSince(landsAt) < FLASH_S) drawFlash(brush, secondsSince(landsAt) / FLASH_S);
  ctx.restore();
}

/** @type {(brush: Brush, fraction: number) => void} */
function drawWindUp(brush, fraction) {
  const { ctx, shape, palette, pixelM } = brush;
  fill(brush, `${palette.base}58`, 1);
  const gradient = ctx.createRadialGradient(0, 0, 0, 0, 0, lengthOf(shape) * fraction + pixelM);
  gradient.addColorStop(0, `${palette.base}40`);
  gradient.addColorStop(1, `${palette.base}b0`);
  fill(brush, gradient, fraction);
  stroke(brush, `${palette.bright}c0`, 1.5, fraction);
  if (shape.kind === "line") drawChevrons(brush, shape, `${palette.bright}70`, 3);
  stroke(brush, `${OUTLINE}90`, 5, 1);
  stroke(brush, palette.edge, 2.5, 1);
}

/**
 * Draws a shape that is hitting now: a pool, or the path of a charge.
 * @param {Brush} brush
 */
function drawActive(brush) {
  const { ctx, shape, palette, pixelM, nowS, seed } = brush;
  const lengthM = lengthOf(shape);
  const gradient = ctx.createRadialGradient(0, 0, 0, 0, 0, lengthM + pixelM);
  gradient.addColorStop(0, `${palette.bright}e0`);
  gradient.addColorStop(0.45 + 0.1 * Math.sin(nowS * 3 + seed), `${palette.pool}d0`);
  gradient.addColorStop(1, `${palette.base}c0`);
  fill(brush, gradient, 1);
  ctx.save();
  ctx.clip();
  if (shape.kind === "line") drawChevrons(brush, shape, `${palette.bright}c0`, 14);
  else drawBubbles(brush, shape.kind === "cone" ? shape.angle : TAU);
  ctx.restore();
  stroke(brush, `${palette.pool}48`, 9 + 3 * Math.sin(nowS * 5 + seed), 1);
  stroke(brush, palette.edge, 2, 1);
}

/** @type {(brush: Brush, angle: number) => void} */
function drawBubbles({ ctx, shape, palette, pixelM, nowS, seed }, angle) {
  const [lengthM, opacity] = [lengthOf(shape), ctx.globalAlpha];
  const count = Math.min(MAX_BUBBLES, Math.ceil(angle / 2 * lengthM ** 2 * BUBBLES_PER_SQUARE_M));
  for (let n = 0; n < count; n++) {
    // Each bubble swells and bursts, and then starts again in another place.
    const cycles = nowS * (0.6 + 0.6 * hash(seed, n)) + hash(seed, n, 1);
    const [age, random] = [
      cycles % 1,
      (/** @type {number} */ salt) => hash(seed + Math.floor(cycles), n, salt),
    ];
    const [bearing, awayM] = [(random(2) - 0.5) * angle, Math.sqrt(random(3)) * lengthM];
    const [x, y] = [Math.cos(bearing) * awayM, Math.sin(bearing) * awayM];
    const radiusM = (0.2 + 0.4 * random(4)) * Math.sqrt(age);
    ctx.globalAlpha = opacity * Math.sin(age * Math.PI);
    disc(ctx, n % 3 ? `${palette.bright}90` : `${palette.base}c0`, x, y, radiusM);
    ring(ctx, palette.bright, pixelM, x, y, radiusM);
  }
}

/** @type {(brush: Brush, line: { length: number, width: number }, colour: string, metresPerS: number) => void} */
function drawChevrons({ ctx, pixelM, nowS }, { length, width }, colour, metresPerS) {
  const [gapM, half] = [Math.max(2, width, length / MAX_CHEVRONS), width * 0.28];
  for (let x = half + nowS * metresPerS % gapM; x < length; x += gapM) {
    line(ctx, colour, 2.5 * pixelM, [x - half, -half, x, 0, x - half, half]);
  }
}

/** @type {(brush: Brush, age: number) => void} */
function drawFlash(brush, age) {
  brush.ctx.globalAlpha = (1 - age) ** 2;
  fill(brush, brush.palette.bright, 1);
  stroke(brush, "#ffffff", 3 + 12 * age, 1);
}

/** @type {(brush: Brush, style: string | CanvasGradient, fraction: number) => void} */
function fill({ ctx, shape }, style, fraction) {
  traceShape(ctx, shape, fraction);
  ctx.fillStyle = style;
  ctx.fill();
}

/** @type {(brush: Brush, colour: string, widthPx: number, fraction: number) => void} */
function stroke({ ctx, shape, pixelM }, colour, widthPx, fraction) {
  traceShape(ctx, shape, fraction);
  [ctx.strokeStyle, ctx.lineWidth] = [colour, widthPx * pixelM];
  ctx.stroke();
}

/**
 * Traces the part of a shape that is within `fraction` of its length from the origin.
 * @type {(ctx: Context2D, shape: Shape, fraction: number) => void}
 */
function traceShape(ctx, shape, fraction) {
  const lengthM = lengthOf(shape) * fraction;
  ctx.beginPath();
  if (shape.kind === "line") return ctx.rect(0, -shape.width / 2, lengthM, shape.width);
  if (shape.kind === "circle") return ctx.arc(0, 0, lengthM, 0, TAU);
  ctx.moveTo(0, 0);
  ctx.arc(0, 0, lengthM, -shape.angle / 2, shape.angle / 2);
  ctx.closePath();
}

/** @param {Shape} shape */
function lengthOf(shape) {
  return shape.kind === "circle" ? shape.radius : shape.length;
}
