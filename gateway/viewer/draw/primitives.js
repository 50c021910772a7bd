// Drawing primitives and colours that all drawing code shares.

/** @import { Camera } from "../camera.js" */
/** @import { Actors } from "../actors.js" */

/** @typedef {CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D} Context2D */

/**
 * One frame of one client's view. `ctx` draws in CSS pixels.
 * @typedef {{ ctx: Context2D, camera: Camera, actors: Actors, nowMs: number, ratio: number }} Frame
 */

export const TAU = 2 * Math.PI;
export const [INK, OUTLINE, GOLD, GOOD, BAD] = ["#eaf2f0", "#0d161a", "#ffd166", "#6fe3b0", "#ff6b6b"];
const FONT = 'Inter, system-ui, -apple-system, "Segoe UI", sans-serif';

/**
 * @param {number} width
 * @param {number} height
 */
export function offscreen(width, height) {
  const ctx =
    /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(width, height).getContext("2d"));
  ctx.lineCap = ctx.lineJoin = "round";
  return ctx;
}

/**
 * @param {Context2D} ctx
 * @param {string} colour
 * @param {number} x
 * @param {number} y
 * @param {number} radius
 */
export function disc(ctx, colour, x, y, radius) {
  ctx.fillStyle = colour;
  ctx.beginPath();
  ctx.arc(x, y, radius, 0, TAU);
  ctx.fill();
}

/**
 * @param {Context2D} ctx
 * @param {string} colour
 * @param {number} width
 * @param {number} x
 * @param {number} y
 * @param {number} radius
 */
export function ring(ctx, colour, width, x, y, radius, from = 0, to = TAU) {
  [ctx.strokeStyle, ctx.lineWidth] = [colour, width];
  ctx.beginPath();
  ctx.arc(x, y, radius, from, to);
  ctx.stroke();
}

/**
 * @param {Context2D} ctx
 * @param {number[]} corners An x and a y for each corner.
 */
export function trace(ctx, corners) {
  ctx.beginPath();
  for (let n = 0; n < corners.length; n += 2) ctx.lineTo(corners[n], corners[n + 1]);
}

/**
 * @param {Context2D} ctx
 * @param {string} colour
 * @param {number} width
 * @param {number[]} corners
 */
export function line(ctx, colour, width, corners) {
  [ctx.strokeStyle, ctx.lineWidth] = [colour, width];
  trace(ctx, corners);
  ctx.stroke();
}

/** @param {number} sizePx */
export function font(sizePx) {
  return `600 ${sizePx}px ${FONT}`;
}

/**
 * Draws text with a dark outline, so that it is readable on any background.
 * @param {Context2D} ctx
 * @param {string} colour
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {CanvasTextAlign} align
 */
export function label(ctx, colour, text, x, y, size = 11, align = "center") {
  [ctx.font, ctx.textAlign, ctx.textBaseline] = [font(size), align, "middle"];
  [ctx.strokeStyle, ctx.lineWidth, ctx.fillStyle] = [`${OUTLINE}cc`, 3, colour];
  ctx.strokeText(text, x, y);
  ctx.fillText(text, x, y);
}

/**
 * Hashes whole numbers to a value from 0 to 1.
 * @param {number} x
 * @param {number} y
 */
export function hash(x, y, salt = 0) {
  let bits = Math.imul(x, 0x27d4eb2d) ^ Math.imul(y, 0x165667b1) ^ Math.imul(salt + 1, 0x9e3779b9);
  bits = Math.imul(bits ^ bits >>> 15, 0x85ebca6b);
  bits = Math.imul(bits ^ bits >>> 13, 0xc2b2ae35);
  return ((bits ^ bits >>> 16) >>> 0) / 2 ** 32;
}

/** @param {string} text */
export function hashText(text) {
  return [...text].reduce((sum, character) => hash(sum * 2 ** 31, character.charCodeAt(0)), 0);
}
