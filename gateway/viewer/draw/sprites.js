// Top-down sprites for NPCs and players. A sprite faces along x, and is about 2 units long.

import { disc, GOLD, hashText, line, offscreen, OUTLINE, ring, TAU, trace } from "./primitives.js";

/** @import { Context2D } from "./primitives.js" */

/** How far a sprite may extend from its centre, including weapons and tails. */
export const SPRITE_EXTENT = 2;
export const [SKIN, STEEL, WOOD] = ["#f2c9a0", "#dfe7ec", "#b98a52"];

/**
 * @typedef {object} SpriteStyle
 * @property {string} colour
 * @property {number} radiusM
 * @property {(ctx: Context2D, colour: string) => void} paint
 * @property {boolean} [hasLight] The figure lights the ground at night.
 */

/** @type {(ctx: Context2D, colour: string, x: number, y: number, length: number, width: number) => void} */
function oval(ctx, colour, x, y, length, width) {
  ctx.beginPath();
  ctx.ellipse(x, y, length, width, 0, 0, TAU);
  outlined(ctx, colour);
}

/** @type {(ctx: Context2D, colour: string, corners: number[]) => void} */
export function shape(ctx, colour, corners) {
  trace(ctx, corners);
  ctx.closePath();
  outlined(ctx, colour);
}

/** @type {(ctx: Context2D, colour: string) => void} */
function outlined(ctx, colour) {
  [ctx.fillStyle, ctx.strokeStyle, ctx.lineWidth] = [colour, OUTLINE, 0.2];
  ctx.stroke();
  ctx.fill();
}

/** @type {(ctx: Context2D, colour: string, width: number, corners: number[]) => void} */
export function stick(ctx, colour, width, corners) {
  line(ctx, OUTLINE, width + 0.18, corners);
  line(ctx, colour, width, corners);
}

/** @type {(paint: (side: number) => void) => void} */
const mirrored = (paint) => [1, -1].forEach(paint);

/** @type {SpriteStyle["paint"]} */
function hound(ctx, colour) {
  shape(ctx, colour, [-0.7, 0.08, -1.15, 0.36, -1.7, 0.42, -1.42, 0.02, -0.95, -0.14]);
  legs(ctx, colour, 0.42);
  oval(ctx, colour, -0.2, 0, 0.72, 0.36);
  shape(ctx, colour, [
    0.7,
    0.36,
    0.15,
    0.54,
    0.2,
    0.36,
    -0.15,
    0.34,
    0,
    0.16,
    -0.3,
    0,
    0,
    -0.16,
    -0.15,
    -0.34,
    0.2,
    -0.36,
    0.15,
    -0.54,
    0.7,
    -0.36,
  ]);
  face(ctx, colour, 0.75, 0.7);
}

/** @type {SpriteStyle["paint"]} */
function boar(ctx, colour) {
  stick(ctx, colour, 0.07, [-0.95, 0, -1.2, 0.1, -1.28, -0.08]);
  legs(ctx, "#4a3328", 0.56);
  oval(ctx, colour, -0.2, 0, 0.82, 0.56);
  line(ctx, "#4a3328", 0.1, [-0.7, 0, -0.5, 0.1, -0.35, -0.1, -0.15, 0.12, 0, -0.12, 0.2, 0]);
  mirrored((side) =>
    shape(ctx, "#fff6e0", [0.95, side * 0.2, 1.1, side * 0.4, 1.4, side * 0.42, 1.15, side * 0.2])
  );
  mirrored((side) => shape(ctx, colour, [0.65, side * 0.3, 0.42, side * 0.72, 0.25, side * 0.3]));
  shape(ctx, colour, [1.15, 0.18, 0.65, 0.42, 0.32, 0.25, 0.32, -0.25, 0.65, -0.42, 1.15, -0.18]);
  oval(ctx, "#eeaaa2", 1.2, 0, 0.1, 0.2);
  mirrored((side) => disc(ctx, OUTLINE, 0.76, side * 0.19, 0.06));
}

/** @type {SpriteStyle["paint"]} */
function deer(ctx, colour) {
  legs(ctx, colour, 0.4);
  oval(ctx, "#fff6e0", -1, 0, 0.2, 0.13);
  shape(ctx, colour, [
    0.9,
    0.12,
    0.3,
    0.3,
    -0.25,
    0.3,
    -0.65,
    0.36,
    -0.92,
    0.16,
    -0.92,
    -0.16,
    -0.65,
    -0.36,
    -0.25,
    -0.3,
    0.3,
    -0.3,
    0.9,
    -0.12,
  ]);
  line(ctx, "#7a4a2040", 0.2, [-0.7, 0, 0.5, 0]);
  face(ctx, colour, 0.98, 0.52);
  mirrored((side) => {
    line(ctx, "#fff6e0", 0.09, [0.85, side * 0.1, 0.62, side * 0.5, 0.2, side * 0.72]);
    line(ctx, "#fff6e0", 0.08, [0.82, side * 0.68, 0.62, side * 0.5, 0.42, side * 0.61, 0.52, side * 0.88]);
  });
}

/** @type {(ctx: Context2D, colour: string, width: number) => void} */
function legs(ctx, colour, width) {
  mirrored((side) => [0.3, -0.65].forEach((x) => oval(ctx, colour, x, side * width * 0.85, 0.2, 0.11)));
}

/** @type {(ctx: Context2D, colour: string, x: number, length: number) => void} */
function face(ctx, colour, x, length) {
  const half = [[1, 0.1], [0.45, 0.24], [0.15, 0.48], [-0.42, 0.72], [-0.3, 0.22]];
  const outline = [...half, ...half.map(([along, across]) => [along, -across]).reverse()];
  shape(ctx, colour, outline.flatMap(([along, across]) => [x + along * length, across * length]));
  disc(ctx, OUTLINE, x + length * 0.98, 0, 0.09);
  mirrored((side) => disc(ctx, OUTLINE, x + length * 0.2, side * length * 0.22, 0.06));
}

/** @type {SpriteStyle["paint"]} */
function rabbit(ctx, colour) {
  oval(ctx, "#ffffff", -0.98, 0, 0.24, 0.24);
  oval(ctx, colour, -0.15, 0, 0.76, 0.6);
  oval(ctx, colour, 0.66, 0, 0.46, 0.4);
  mirrored((side) => disc(ctx, OUTLINE, 0.82, side * 0.18, 0.08));
  mirrored((side) => stick(ctx, "#f3bfc4", 0.2, [0.55, side * 0.22, 0.1, side * 0.85]));
}

/** @type {SpriteStyle["paint"]} */
function toad(ctx, colour) {
  mirrored((side) => {
    stick(ctx, colour, 0.22, [0.3, side * 0.6, 0.55, side * 0.98, 0.92, side * 0.95]);
    stick(ctx, colour, 0.3, [-0.5, side * 0.5, -0.25, side * 1.05, -1, side * 0.92]);
  });
  oval(ctx, colour, 0, 0, 0.98, 0.78);
  [[-0.5, 0.15], [-0.15, -0.32], [-0.1, 0.36], [-0.55, -0.28], [0.12, 0]].forEach(([x, y]) =>
    disc(ctx, "#5b2f7a90", x, y, 0.12)
  );
  mirrored((side) => {
    oval(ctx, GOLD, 0.62, side * 0.38, 0.19, 0.19);
    disc(ctx, OUTLINE, 0.68, side * 0.38, 0.09);
  });
}

/** @type {SpriteStyle["paint"]} */
function ogre(ctx, colour) {
  shape(ctx, "#8a6238", [0.45, 0.8, 1.55, 0.42, 1.85, 0.55, 1.86, 0.9, 1.6, 1.02, 0.47, 0.98]);
  [[1.35, 0.66], [1.66, 0.62], [1.58, 0.87]].forEach(([x, y]) => disc(ctx, STEEL, x, y, 0.07));
  mirrored((side) => {
    stick(ctx, colour, 0.4, [-0.1, side * 0.8, 0.2, side * 1.02, 0.6, side * 0.88]);
    oval(ctx, colour, 0.68, side * 0.86, 0.25, 0.23);
  });
  oval(ctx, colour, -0.12, 0, 0.7, 0.92);
  line(ctx, "#5a3a24", 0.2, [0.2, -0.62, -0.6, 0.5]);
  shape(ctx, "#59636e", [0.22, -0.55, 0.2, -1.02, -0.2, -1.15, -0.48, -0.85, -0.35, -0.48]);
  shape(ctx, "#fff6e0", [0, -0.78, -0.2, -1.42, -0.26, -0.78]);
  mirrored((side) => shape(ctx, "#fff6e0", [0.62, side * 0.26, 0.98, side * 0.27, 0.7, side * 0.12]));
  oval(ctx, colour, 0.36, 0, 0.38, 0.36);
  disc(ctx, "#3a2630", 0.17, 0, 0.15);
  mirrored((side) => disc(ctx, "#b3261e", 0.54, side * 0.14, 0.06));
}

/** @type {SpriteStyle["paint"]} */
function zombie(ctx, colour) {
  stick(ctx, colour, 0.3, [0, 0.62, 0.7, 0.6, 1.4, 0.42]);
  stick(ctx, colour, 0.3, [0, -0.62, 0.6, -0.66, 1.15, -0.5]);
  shape(ctx, "#5d5370", [
    0.3,
    0.85,
    -0.35,
    0.85,
    -0.7,
    0.45,
    -0.5,
    0.15,
    -0.8,
    -0.2,
    -0.4,
    -0.85,
    0.3,
    -0.85,
  ]);
  oval(ctx, colour, 0.25, 0, 0.48, 0.45);
  mirrored((side) => disc(ctx, "#d0281e", 0.5, side * 0.18, 0.1));
}

/** @type {Record<string, (ctx: Context2D) => void>} */
const GEAR = {
  none: () => {},
  sword: (ctx) => {
    stick(ctx, STEEL, 0.16, [0.5, 0.68, 1.7, 0.42]);
    stick(ctx, WOOD, 0.11, [0.74, 0.42, 0.82, 0.84]);
  },
  bow: (ctx) => {
    line(ctx, "#fff6e0", 0.05, [0.72, -0.86, 0.72, 0.86]);
    ring(ctx, OUTLINE, 0.32, 0.2, 0, 1.02, -1.02, 1.02);
    ring(ctx, WOOD, 0.15, 0.2, 0, 1.02, -1.02, 1.02);
    stick(ctx, STEEL, 0.06, [0.5, 0, 1.6, 0]);
  },
  axe: (ctx) => {
    stick(ctx, WOOD, 0.14, [0.3, 0.7, 1.55, 0.6]);
    shape(ctx, STEEL, [1.15, 0.6, 1.45, 0.58, 1.65, 0.08, 0.98, 0.12]);
  },
  spear: (ctx) => {
    stick(ctx, WOOD, 0.11, [-0.6, 0.74, 1.4, 0.62]);
    shape(ctx, STEEL, [1.3, 0.48, 1.82, 0.6, 1.32, 0.78]);
    ring(ctx, OUTLINE, 0.44, 0, -0.1, 0.9, -1.2, -0.15);
    ring(ctx, STEEL, 0.26, 0, -0.1, 0.9, -1.2, -0.15);
  },
  staff: (ctx) => {
    stick(ctx, WOOD, 0.12, [-0.3, 0.74, 1.3, 0.6]);
    oval(ctx, "#9ff0ff", 1.42, 0.59, 0.24, 0.24);
  },
  shield: (ctx) => {
    GEAR.sword(ctx);
    shape(ctx, STEEL, [0.35, -1.15, 0.95, -0.95, 1.15, -0.5, 1.05, 0.02, 0.62, -0.25]);
    line(ctx, "#c23d3d", 0.14, [0.6, -0.92, 0.92, -0.3]);
  },
  lantern: (ctx) => {
    stick(ctx, WOOD, 0.11, [-0.6, 0.74, 1.4, 0.62]);
    shape(ctx, STEEL, [1.15, 0.62, 1.2, 0.25, 1.5, 0.3, 1.45, 0.52, 1.85, 0.6, 1.4, 0.74]);
    disc(ctx, `${GOLD}50`, 0.9, -0.75, 0.52);
    oval(ctx, "#ffe9a8", 0.9, -0.75, 0.22, 0.22);
  },
  tongs: (ctx) =>
    mirrored((side) => stick(ctx, "#8b96a1", 0.07, [0.5, -0.66 + side * 0.1, 1.3, -0.4 - side * 0.07])),
  pack: (ctx) => shape(ctx, WOOD, [-0.2, -0.55, -1.1, -0.5, -1.1, 0.5, -0.2, 0.55]),
};

/** @type {(gear: string, head: string, cape?: string) => SpriteStyle["paint"]} */
const person = (gear, head, cape) => (ctx, colour) => {
  if (cape) {
    shape(ctx, cape, [0, -0.72, -1.15, -0.62, -0.95, -0.2, -1.3, 0, -0.95, 0.2, -1.15, 0.62, 0, 0.72]);
  }
  GEAR[gear](ctx);
  mirrored((side) => oval(ctx, SKIN, 0.48, side * 0.66, 0.19, 0.19));
  oval(ctx, colour, -0.05, 0, 0.55, 0.88);
  oval(ctx, SKIN, 0.14, 0, 0.42, 0.42);
  disc(ctx, head, 0.03, 0, 0.38);
};

/** @type {(sides: number) => SpriteStyle["paint"]} */
const token = (sides) => (ctx, colour) => {
  const angles = Array.from({ length: sides }, (_, n) => n * TAU / sides);
  shape(
    ctx,
    colour,
    angles.flatMap((angle) => [Math.cos(angle) * (angle ? 0.95 : 1.35), Math.sin(angle) * 0.95]),
  );
  mirrored((side) => disc(ctx, OUTLINE, 0.4, side * 0.24, 0.12));
};

/** @type {[RegExp, string, number, SpriteStyle["paint"], boolean?][]} Chosen by the words in an archetype's name. The first match wins. */
const STYLES = [
  [/matron/i, "#86b545", 2.3, toad],
  [/bog|toad|frog|slime/i, "#b3d957", 0.55, toad],
  [/ogre|troll|giant/i, "#a3b06a", 1.9, ogre],
  [/brute/i, "#8fa86a", 0.8, ogre],
  [/zombie/i, "#9fcf7a", 0.52, zombie],
  [/runner/i, "#d6d98a", 0.45, zombie],
  [/chief|boss|lord|king|queen|warden/i, "#c23d6b", 1.5, person("axe", GOLD, "#5b1f45")],
  [/wolf|wolves/i, "#b9c4d2", 0.85, hound],
  [/hound|dog|fox|pet/i, "#e08c4a", 0.7, hound],
  [/boar|pig|bear/i, "#a87c62", 0.85, boar],
  [/deer|stag|elk|horse|sheep/i, "#d9a566", 0.85, deer],
  [/rabbit|hare|critter|\brat/i, "#efe7da", 0.5, rabbit],
  [/archer|ranger|hunter/i, "#f08a4b", 0.8, person("bow", "#6b3a22")],
  [/priest|cleric|healer/i, "#f6f0dc", 0.8, person("staff", "#e0b040", "#d9a93a")],
  [/mage|shaman|witch|cultist/i, "#b48cff", 0.8, person("staff", "#4b2f8a", "#6a48b8")],
  [/skeleton|ghoul|undead|minion/i, "#d8d5c4", 0.7, person("sword", "#f6f3e6")],
  [/bandit|raider|thug|orc|goblin/i, "#e5534f", 0.8, person("sword", "#3a2630")],
  [/knight|paladin/i, "#aab6c4", 0.9, person("shield", STEEL, "#a82f38")],
  [/watchman|sentry/i, "#4f7fc4", 0.85, person("lantern", "#8b96a1"), true],
  [/guard|soldier/i, "#5b9bea", 0.85, person("spear", STEEL)],
  [/trader|merchant|caravan/i, "#a987e0", 0.8, person("pack", "#f3e3c3")],
  [/smith/i, "#9a6a48", 0.85, person("tongs", "#2e2a2c")],
  [/cutter|miner/i, "#7fc47a", 0.8, person("axe", "#8a5a2e")],
  [/villager|farmer|folk|peasant/i, "#e9dcb5", 0.72, person("none", "#8a5a2e")],
];

/** @type {SpriteStyle} */
export const FOCUS_PLAYER = { colour: GOLD, radiusM: 0.95, paint: person("sword", "#ffffff", "#e8932c") };
/** @type {SpriteStyle} */
export const OTHER_PLAYER = { colour: "#66e0e8", radiusM: 0.9, paint: person("sword", "#ffffff", "#2a93b0") };

/** @type {Map<string, SpriteStyle>} */
const styles = new Map();
/** @type {Map<SpriteStyle, OffscreenCanvas[]>} */
const sprites = new Map();

/** @param {string} archetype */
export function styleOf(archetype) {
  if (!styles.has(archetype)) {
    const sample = hashText(archetype);
    const [, colour, radiusM, paint, hasLight] = STYLES.find(([words]) => words.test(archetype)) ??
      [null, `hsl(${Math.round(sample * 360)} 70% 70%)`, 0.8, token(3 + Math.floor(sample * 1000) % 4)];
    styles.set(archetype, { colour, radiusM, paint, hasLight });
  }
  return /** @type {SpriteStyle} */ (styles.get(archetype));
}

/**
 * A cached image of `style`, `2 * SPRITE_EXTENT` units wide, that is sharp when one unit covers `pixels`.
 * @param {SpriteStyle} style
 * @param {number} pixels
 */
export function imageOf(style, pixels) {
  const [level, sizes] = [Math.min(8, Math.ceil(Math.log2(pixels * 1.2))), sprites.get(style) ?? []];
  if (!sizes[level]) {
    const [unit, ctx] = [
      2 ** level,
      offscreen(2 * SPRITE_EXTENT * 2 ** level, 2 * SPRITE_EXTENT * 2 ** level),
    ];
    ctx.setTransform(unit, 0, 0, unit, SPRITE_EXTENT * unit, SPRITE_EXTENT * unit);
    style.paint(ctx, style.colour);
    sizes[level] = ctx.canvas;
    sprites.set(style, sizes);
  }
  return sizes[level];
}
