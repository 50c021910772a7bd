// Animations of what an NPC is doing, chosen by the words in its action. Each is drawn over the NPC's sprite.

import { disc, GOLD, hash, INK, label, line, ring, TAU } from "./primitives.js";
import { shape, STEEL, stick, WOOD } from "./sprites.js";

/** @import { Context2D } from "./primitives.js" */

/**
 * Draws in a sprite's units, with x along the NPC's facing.
 * @typedef {(ctx: Context2D, seconds: number, facing: number) => void} Activity
 */

/**
 * How far a tool is raised, from 0 to 1. The tool rises slowly and falls fast.
 * @param {number} cycle From 0 to 1. The tool strikes at 0.
 */
const raised = (cycle) => cycle < 0.85 ? Math.max(0, cycle - 0.2) / 0.65 : (1 - cycle) / 0.15;

/** @type {(ctx: Context2D, colour: string, x: number, strokes: number) => void} */
function scatter(ctx, colour, x, strokes) {
  const age = strokes % 1 / 0.4;
  for (let n = 0; n < 7 && age < 1; n++) {
    const [angle, far] = [TAU * hash(Math.floor(strokes), n), (0.5 + hash(Math.floor(strokes), n, 1)) * age];
    disc(ctx, colour, x + Math.cos(angle) * far, Math.sin(angle) * far, 0.14 * (1 - age));
  }
}

/** @type {(ctx: Context2D, angle: number, length: number, head: number[]) => void} */
function tool(ctx, angle, length, head) {
  ctx.save();
  ctx.translate(0.48, 0.66);
  ctx.rotate(angle);
  stick(ctx, WOOD, 0.13, [-0.2, 0, length, 0]);
  ctx.translate(length, 0);
  shape(ctx, STEEL, head);
  ctx.restore();
}

/** @type {Activity} */
function hammer(ctx, seconds) {
  const strokes = seconds / 0.7;
  shape(ctx, "#59636e", [1.2, -0.45, 1.5, -0.95, 1.8, -0.45, 1.8, 0.55, 1.2, 0.55]);
  line(ctx, "#ff9a3c", 0.18, [1.5, -0.35, 1.5, 0.25]);
  tool(ctx, -0.55 + 1.7 * raised(strokes % 1), 1.1, [-0.18, -0.3, 0.18, -0.3, 0.18, 0.3, -0.18, 0.3]);
  scatter(ctx, GOLD, 1.5, strokes);
}

/** @type {Activity} */
function hoe(ctx, seconds) {
  const strokes = seconds / 1.2;
  [-0.35, 0, 0.35].forEach((y) => line(ctx, "#3a271899", 0.17, [1.5, y, 2.5, y]));
  tool(ctx, -0.38, 1.8 - raised(strokes % 1), [-0.08, -0.2, 0.16, -0.32, 0.16, 0.32, -0.08, 0.2]);
  scatter(ctx, "#a57a4c", 2.1, strokes);
}

/** @type {Activity} */
function sleep(ctx, seconds, facing) {
  const half = 0.92 + 0.04 * Math.sin(seconds * 2);
  shape(ctx, "#7f92cf", [-0.15, -half, -1.8, -0.8, -1.8, 0.8, -0.15, half]);
  line(ctx, INK, 0.22, [-0.28, -half + 0.12, -0.28, half - 0.12]);
  // Letters are upright, and are drawn at a size for which fonts are made.
  ctx.rotate(-facing);
  ctx.scale(0.07, 0.07);
  const opacity = ctx.globalAlpha;
  for (const age of [0, 1, 2].map((n) => (seconds / 3 + n / 3) % 1)) {
    ctx.globalAlpha = opacity * Math.sin(age * Math.PI);
    label(ctx, INK, "z", 8 + 14 * age, -10 - 22 * age, Math.round(9 + 7 * age));
  }
}

/** @type {Activity} */
function bless(ctx, seconds) {
  const pulse = 0.5 + 0.5 * Math.sin(seconds * 9);
  disc(ctx, `${GOLD}55`, 1.42, 0.59, 0.55 + 0.25 * pulse);
  ring(ctx, GOLD, 0.1, 0.03, 0, 0.58);
  for (let n = 0; n < 10; n++) {
    const [angle, far] = [seconds + n * TAU / 10, 2 + (n % 2 ? pulse : 1 - pulse) * 0.6];
    const [x, y] = [Math.cos(angle), Math.sin(angle)];
    line(ctx, GOLD, 0.11, [x * 1.6, y * 1.6, x * far, y * far]);
  }
}

/** @type {[RegExp, Activity][]} */
const ACTIVITIES = [
  [/hammer|forg(e|ing)/i, hammer],
  [/hoe|dig|plough/i, hoe],
  [/sleep/i, sleep],
  [/bless|heal|mend|pray/i, bless],
];

/** @param {string} action */
export function activityOf(action) {
  return ACTIVITIES.find(([words]) => words.test(action))?.[1];
}
