// What NPCs and players look like from above. A figure faces along x, and is about 2 units long.

import { disc, GOLD, hashText, line, offscreen, OUTLINE, ring, trace, TURN } from "./pen.js";

/** @import { Pen } from "./pen.js" */

/** How far a figure may reach from its middle, weapons and tails included. */
export const REACH = 2;
const [SKIN, STEEL, WOOD] = ["#f2c9a0", "#dfe7ec", "#b98a52"];

/** @typedef {{ colour: string, radiusM: number, paint: (pen: Pen, colour: string) => void }} Look */

/** @type {(pen: Pen, colour: string, x: number, y: number, length: number, width: number) => void} */
function oval(pen, colour, x, y, length, width) {
  pen.beginPath();
  pen.ellipse(x, y, length, width, 0, 0, TURN);
  outlined(pen, colour);
}

/** @type {(pen: Pen, colour: string, corners: number[]) => void} */
function shape(pen, colour, corners) {
  trace(pen, corners);
  pen.closePath();
  outlined(pen, colour);
}

/** @type {(pen: Pen, colour: string) => void} */
function outlined(pen, colour) {
  [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [colour, OUTLINE, 0.2];
  pen.stroke();
  pen.fill();
}

/** @type {(pen: Pen, colour: string, width: number, corners: number[]) => void} */
function stick(pen, colour, width, corners) {
  line(pen, OUTLINE, width + 0.18, corners);
  line(pen, colour, width, corners);
}

/** @type {(paint: (side: number) => void) => void} */
const mirrored = (paint) => [1, -1].forEach(paint);

/** @type {Look["paint"]} */
function hound(pen, colour) {
  shape(pen, colour, [-0.7, 0.08, -1.15, 0.36, -1.7, 0.42, -1.42, 0.02, -0.95, -0.14]);
  legs(pen, colour, 0.42);
  oval(pen, colour, -0.2, 0, 0.72, 0.36);
  shape(pen, colour, [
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
  face(pen, colour, 0.75, 0.7);
}

/** @type {Look["paint"]} */
function boar(pen, colour) {
  stick(pen, colour, 0.07, [-0.95, 0, -1.2, 0.1, -1.28, -0.08]);
  legs(pen, "#4a3328", 0.56);
  oval(pen, colour, -0.2, 0, 0.82, 0.56);
  line(pen, "#4a3328", 0.1, [-0.7, 0, -0.5, 0.1, -0.35, -0.1, -0.15, 0.12, 0, -0.12, 0.2, 0]);
  mirrored((side) =>
    shape(pen, "#fff6e0", [0.95, side * 0.2, 1.1, side * 0.4, 1.4, side * 0.42, 1.15, side * 0.2])
  );
  mirrored((side) => shape(pen, colour, [0.65, side * 0.3, 0.42, side * 0.72, 0.25, side * 0.3]));
  shape(pen, colour, [1.15, 0.18, 0.65, 0.42, 0.32, 0.25, 0.32, -0.25, 0.65, -0.42, 1.15, -0.18]);
  oval(pen, "#eeaaa2", 1.2, 0, 0.1, 0.2);
  mirrored((side) => disc(pen, OUTLINE, 0.76, side * 0.19, 0.06));
}

/** @type {Look["paint"]} */
function deer(pen, colour) {
  legs(pen, colour, 0.4);
  oval(pen, "#fff6e0", -1, 0, 0.2, 0.13);
  shape(pen, colour, [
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
  line(pen, "#7a4a2040", 0.2, [-0.7, 0, 0.5, 0]);
  face(pen, colour, 0.98, 0.52);
  mirrored((side) => {
    line(pen, "#fff6e0", 0.09, [0.85, side * 0.1, 0.62, side * 0.5, 0.2, side * 0.72]);
    line(pen, "#fff6e0", 0.08, [0.82, side * 0.68, 0.62, side * 0.5, 0.42, side * 0.61, 0.52, side * 0.88]);
  });
}

/** @type {(pen: Pen, colour: string, width: number) => void} */
function legs(pen, colour, width) {
  mirrored((side) => [0.3, -0.65].forEach((x) => oval(pen, colour, x, side * width * 0.85, 0.2, 0.11)));
}

/** @type {(pen: Pen, colour: string, x: number, length: number) => void} */
function face(pen, colour, x, length) {
  const half = [[1, 0.1], [0.45, 0.24], [0.15, 0.48], [-0.42, 0.72], [-0.3, 0.22]];
  const outline = [...half, ...half.map(([along, across]) => [along, -across]).reverse()];
  shape(pen, colour, outline.flatMap(([along, across]) => [x + along * length, across * length]));
  disc(pen, OUTLINE, x + length * 0.98, 0, 0.09);
  mirrored((side) => disc(pen, OUTLINE, x + length * 0.2, side * length * 0.22, 0.06));
}

/** @type {Look["paint"]} */
function rabbit(pen, colour) {
  oval(pen, "#ffffff", -0.98, 0, 0.24, 0.24);
  oval(pen, colour, -0.15, 0, 0.76, 0.6);
  oval(pen, colour, 0.66, 0, 0.46, 0.4);
  mirrored((side) => disc(pen, OUTLINE, 0.82, side * 0.18, 0.08));
  mirrored((side) => stick(pen, "#f3bfc4", 0.2, [0.55, side * 0.22, 0.1, side * 0.85]));
}

/** @type {Look["paint"]} */
function toad(pen, colour) {
  mirrored((side) => {
    stick(pen, colour, 0.22, [0.3, side * 0.6, 0.55, side * 0.98, 0.92, side * 0.95]);
    stick(pen, colour, 0.3, [-0.5, side * 0.5, -0.25, side * 1.05, -1, side * 0.92]);
  });
  oval(pen, colour, 0, 0, 0.98, 0.78);
  [[-0.5, 0.15], [-0.15, -0.32], [-0.1, 0.36], [-0.55, -0.28], [0.12, 0]].forEach(([x, y]) =>
    disc(pen, "#5b2f7a90", x, y, 0.12)
  );
  mirrored((side) => {
    oval(pen, GOLD, 0.62, side * 0.38, 0.19, 0.19);
    disc(pen, OUTLINE, 0.68, side * 0.38, 0.09);
  });
}

/** @type {Record<string, (pen: Pen) => void>} */
const GEAR = {
  none: () => {},
  sword: (pen) => {
    stick(pen, STEEL, 0.16, [0.5, 0.68, 1.7, 0.42]);
    stick(pen, WOOD, 0.11, [0.74, 0.42, 0.82, 0.84]);
  },
  bow: (pen) => {
    line(pen, "#fff6e0", 0.05, [0.72, -0.86, 0.72, 0.86]);
    ring(pen, OUTLINE, 0.32, 0.2, 0, 1.02, -1.02, 1.02);
    ring(pen, WOOD, 0.15, 0.2, 0, 1.02, -1.02, 1.02);
    stick(pen, STEEL, 0.06, [0.5, 0, 1.6, 0]);
  },
  axe: (pen) => {
    stick(pen, WOOD, 0.14, [0.3, 0.7, 1.55, 0.6]);
    shape(pen, STEEL, [1.15, 0.6, 1.45, 0.58, 1.65, 0.08, 0.98, 0.12]);
  },
  spear: (pen) => {
    stick(pen, WOOD, 0.11, [-0.6, 0.74, 1.4, 0.62]);
    shape(pen, STEEL, [1.3, 0.48, 1.82, 0.6, 1.32, 0.78]);
    ring(pen, OUTLINE, 0.44, 0, -0.1, 0.9, -1.2, -0.15);
    ring(pen, STEEL, 0.26, 0, -0.1, 0.9, -1.2, -0.15);
  },
  staff: (pen) => {
    stick(pen, WOOD, 0.12, [-0.3, 0.74, 1.3, 0.6]);
    oval(pen, "#9ff0ff", 1.42, 0.59, 0.24, 0.24);
  },
  pack: (pen) => shape(pen, WOOD, [-0.2, -0.55, -1.1, -0.5, -1.1, 0.5, -0.2, 0.55]),
};

/** @type {(gear: string, head: string, cape?: string) => Look["paint"]} */
const person = (gear, head, cape) => (pen, colour) => {
  if (cape) {
    shape(pen, cape, [0, -0.72, -1.15, -0.62, -0.95, -0.2, -1.3, 0, -0.95, 0.2, -1.15, 0.62, 0, 0.72]);
  }
  GEAR[gear](pen);
  mirrored((side) => oval(pen, SKIN, 0.48, side * 0.66, 0.19, 0.19));
  oval(pen, colour, -0.05, 0, 0.55, 0.88);
  oval(pen, SKIN, 0.14, 0, 0.42, 0.42);
  disc(pen, head, 0.03, 0, 0.38);
};

/** @type {(sides: number) => Look["paint"]} */
const token = (sides) => (pen, colour) => {
  const angles = Array.from({ length: sides }, (_, n) => n * TURN / sides);
  shape(
    pen,
    colour,
    angles.flatMap((angle) => [Math.cos(angle) * (angle ? 0.95 : 1.35), Math.sin(angle) * 0.95]),
  );
  mirrored((side) => disc(pen, OUTLINE, 0.4, side * 0.24, 0.12));
};

/** @type {[RegExp, string, number, Look["paint"]][]} By the words in an archetype's name. The first match counts. */
const LOOKS = [
  [/matron/i, "#86b545", 2.3, toad],
  [/bog|toad|frog|slime/i, "#b3d957", 0.55, toad],
  [/chief|boss|lord|king|queen|warden|giant|ogre/i, "#c23d6b", 1.5, person("axe", GOLD, "#5b1f45")],
  [/wolf|wolves/i, "#b9c4d2", 0.85, hound],
  [/hound|dog|fox|pet/i, "#e08c4a", 0.7, hound],
  [/boar|pig|bear/i, "#a87c62", 0.85, boar],
  [/deer|stag|elk|horse|sheep/i, "#d9a566", 0.85, deer],
  [/rabbit|hare|critter|\brat/i, "#efe7da", 0.5, rabbit],
  [/archer|ranger|hunter/i, "#f08a4b", 0.8, person("bow", "#6b3a22")],
  [/mage|shaman|priest|witch|healer|cultist/i, "#b48cff", 0.8, person("staff", "#4b2f8a", "#6a48b8")],
  [/skeleton|ghoul|undead|minion/i, "#d8d5c4", 0.7, person("sword", "#f6f3e6")],
  [/bandit|raider|thug|orc|goblin/i, "#e5534f", 0.8, person("sword", "#3a2630")],
  [/guard|knight|soldier/i, "#5b9bea", 0.85, person("spear", STEEL)],
  [/trader|merchant|caravan/i, "#a987e0", 0.8, person("pack", "#f3e3c3")],
  [/cutter|miner|smith/i, "#7fc47a", 0.8, person("axe", "#8a5a2e")],
  [/villager|farmer|folk|peasant/i, "#e9dcb5", 0.72, person("none", "#8a5a2e")],
];

/** @type {Look} */
export const HERO = { colour: GOLD, radiusM: 0.95, paint: person("sword", "#ffffff", "#e8932c") };
/** @type {Look} */
export const OTHER_PLAYER = { colour: "#66e0e8", radiusM: 0.9, paint: person("sword", "#ffffff", "#2a93b0") };

/** @type {Map<string, Look>} */
const looks = new Map();
/** @type {Map<Look, OffscreenCanvas[]>} */
const sprites = new Map();

/** @param {string} archetype */
export function lookOf(archetype) {
  if (!looks.has(archetype)) {
    const roll = hashText(archetype);
    const [, colour, radiusM, paint] = LOOKS.find(([words]) => words.test(archetype)) ??
      [null, `hsl(${Math.round(roll * 360)} 70% 70%)`, 0.8, token(3 + Math.floor(roll * 1000) % 4)];
    looks.set(archetype, { colour, radiusM, paint });
  }
  return /** @type {Look} */ (looks.get(archetype));
}

/**
 * A picture of it, `2 * REACH` units wide, that is sharp with a unit of `pixels`.
 * @param {Look} look
 * @param {number} pixels
 */
export function spriteOf(look, pixels) {
  const [level, sizes] = [Math.min(8, Math.ceil(Math.log2(pixels * 1.2))), sprites.get(look) ?? []];
  if (!sizes[level]) {
    const [unit, pen] = [2 ** level, offscreen(2 * REACH * 2 ** level, 2 * REACH * 2 ** level)];
    pen.setTransform(unit, 0, 0, unit, REACH * unit, REACH * unit);
    look.paint(pen, look.colour);
    sizes[level] = pen.canvas;
    sprites.set(look, sizes);
  }
  return sizes[level];
}
