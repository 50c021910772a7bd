// The colour of bare ground. Maps have no colours, so the colour comes from noise and from the names of areas.

import { hash } from "./primitives.js";

/** @import { GameMap } from "../map.js" */

/** @typedef {[red: number, green: number, blue: number]} Colour */

/** @type {Colour[]} */
const [GRASS, LIGHT_GRASS] = [[50, 88, 66], [70, 108, 70]];

/** @type {[RegExp, Colour][]} */
const TINTS = [
  [/wood|forest|grove|den/i, [36, 70, 60]],
  [/marsh|swamp|bog|fen/i, [50, 76, 74]],
  [/town|village|square|road|camp|market|yard/i, [112, 101, 78]],
  [/ruin|keep|crypt|lair|arena|cellar|dungeon|hall|tomb/i, [72, 76, 86]],
  [/hill|moor|quarry/i, [92, 98, 66]],
  [/meadow|field|farm|pasture/i, [82, 120, 70]],
];

/**
 * @param {number} x
 * @param {number} y
 * @param {number} salt
 */
function noise(x, y, salt) {
  const [left, top] = [Math.floor(x), Math.floor(y)];
  const [across, down] = [smooth(x - left), smooth(y - top)];
  /** @param {number} row */
  const along = (row) => hash(left, row, salt) * (1 - across) + hash(left + 1, row, salt) * across;
  return along(top) * (1 - down) + along(top + 1) * down;
}

/** @param {number} fraction */
function smooth(fraction) {
  const clamped = Math.max(0, Math.min(1, fraction));
  return clamped * clamped * (3 - 2 * clamped);
}

/**
 * @param {Colour} from
 * @param {Colour} to
 * @param {number} fraction
 * @returns {Colour}
 */
function mix([red, green, blue], to, fraction) {
  return [
    red + (to[0] - red) * fraction,
    green + (to[1] - green) * fraction,
    blue + (to[2] - blue) * fraction,
  ];
}

/**
 * @param {GameMap} gameMap
 * @returns {(x: number, y: number) => Colour}
 */
export function groundColourOf(gameMap) {
  /** @param {string} name */
  const tintOf = (name) => TINTS.find(([words]) => words.test(name))?.[1];
  const tinted = gameMap.areas.flatMap(({ name, box }) => {
    const tint = tintOf(name);
    return tint ? [{ tint, box, edgeM: Math.min(24, (box[2] - box[0]) / 3, (box[3] - box[1]) / 3) + 1 }] : [];
  }).sort((a, b) => b.edgeM - a.edgeM);
  const whole = tintOf(gameMap.name);
  return (x, y) => {
    const [broad, fine] = [noise(x / 41, y / 41, 1), noise(x / 7, y / 7, 2)];
    let colour = whole ?? mix(GRASS, LIGHT_GRASS, broad);
    for (const { tint, box, edgeM } of tinted) {
      const insideM = Math.min(x - box[0], y - box[1], box[2] - x, box[3] - y);
      if (insideM > -edgeM) colour = mix(colour, tint, 0.85 * smooth(insideM / edgeM + 0.2 + 0.7 * fine));
    }
    const light = 0.94 + 0.12 * fine;
    return [colour[0] * light, colour[1] * light, colour[2] * light];
  };
}
