// Small strokes that all drawing shares.

/** @import { Camera } from "../camera.js" */
/** @import { Cast } from "../cast.js" */

/** @typedef {CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D} Pen */

/**
 * One frame of one client's view. The pen draws in CSS pixels.
 * @typedef {{ pen: Pen, camera: Camera, cast: Cast, nowMs: number, ratio: number }} Frame
 */

export const TURN = 2 * Math.PI;
export const [INK, OUTLINE, GOLD, GOOD, BAD] = ["#eaf2f0", "#0d161a", "#ffd166", "#6fe3b0", "#ff6b6b"];
const FONT = 'Inter, system-ui, -apple-system, "Segoe UI", sans-serif';

/**
 * @param {number} width
 * @param {number} height
 */
export function offscreen(width, height) {
  const pen =
    /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(width, height).getContext("2d"));
  pen.lineCap = pen.lineJoin = "round";
  return pen;
}

/**
 * @param {Pen} pen
 * @param {string} colour
 * @param {number} x
 * @param {number} y
 * @param {number} radius
 */
export function disc(pen, colour, x, y, radius) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, TURN);
  pen.fill();
}

/**
 * @param {Pen} pen
 * @param {string} colour
 * @param {number} width
 * @param {number} x
 * @param {number} y
 * @param {number} radius
 */
export function ring(pen, colour, width, x, y, radius, from = 0, to = TURN) {
  [pen.strokeStyle, pen.lineWidth] = [colour, width];
  pen.beginPath();
  pen.arc(x, y, radius, from, to);
  pen.stroke();
}

/**
 * @param {Pen} pen
 * @param {number[]} corners An x and a y for each.
 */
export function trace(pen, corners) {
  pen.beginPath();
  for (let n = 0; n < corners.length; n += 2) pen.lineTo(corners[n], corners[n + 1]);
}

/**
 * @param {Pen} pen
 * @param {string} colour
 * @param {number} width
 * @param {number[]} corners
 */
export function line(pen, colour, width, corners) {
  [pen.strokeStyle, pen.lineWidth] = [colour, width];
  trace(pen, corners);
  pen.stroke();
}

/**
 * Text with a dark rim, which reads on any ground.
 * @param {Pen} pen
 * @param {string} colour
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {CanvasTextAlign} align
 */
export function label(pen, colour, text, x, y, size = 11, align = "center") {
  [pen.font, pen.textAlign, pen.textBaseline] = [`600 ${size}px ${FONT}`, align, "middle"];
  [pen.strokeStyle, pen.lineWidth, pen.fillStyle] = [`${OUTLINE}cc`, 3, colour];
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

/**
 * From 0 to 1, and always the same for the same whole numbers.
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
