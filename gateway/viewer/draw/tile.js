// Paints one square of a map.

import { Cell } from "../map.js";
import { disc, hash, line, offscreen, TAU, trace } from "./primitives.js";
import { paintWater } from "./water.js";

/** @import { GameMap } from "../map.js" */
/** @import { Context2D } from "./primitives.js" */
/** @import { Colour } from "./ground_colour.js" */

export const TILE_PX = 256;
/** Below this many pixels per cell, cells are drawn in plain colours. */
const DETAIL_PX = 5;
const GROUND_SAMPLES = 32;
/** The farthest that a cell's drawing extends beyond the cell. */
const OVERHANG_CELLS = 3;
/** @type {Record<number, Colour>} */
const PLAIN = {
  [Cell.Water]: [44, 104, 136],
  [Cell.Foliage]: [44, 104, 68],
  [Cell.Wall]: [140, 146, 152],
  [Cell.Tree]: [30, 82, 62],
};
const FOLIAGE_LAYERS = [
  { colour: "#0a1f1848", shift: 0.18, radius: 0.5, leaves: 5 },
  { colour: "#25593d", shift: 0, radius: 0.5, leaves: 5 },
  { colour: "#2f6c45", shift: -0.04, radius: 0.3, leaves: 3 },
  { colour: "#3f8050", shift: -0.08, radius: 0.16, leaves: 2 },
  { colour: "#62a061", shift: -0.08, radius: 0.06, leaves: 1 },
];
const TREE_GREENS = [["#1d5340", "#2a6b4b", "#3f8757"], ["#24573a", "#357043", "#548f50"], [
  "#1a4c44",
  "#256251",
  "#387d60",
]];

/**
 * @param {GameMap} gameMap
 * @param {(x: number, y: number) => Colour} groundColour
 * @param {number} x The x of the tile's corner, in metres.
 * @param {number} y
 * @param {number} sideM
 */
export function paintTile(gameMap, groundColour, x, y, sideM) {
  const [ctx, pixelsPerM] = [offscreen(TILE_PX, TILE_PX), TILE_PX / sideM];
  // Take one sample beyond each edge, so that neighbouring tiles blend without a seam.
  const [stepM, stepPx] = [sideM / GROUND_SAMPLES, TILE_PX / GROUND_SAMPLES];
  const ground = sampled(
    GROUND_SAMPLES + 2,
    (i, j) => groundColour(x + (i - 0.5) * stepM, y + (j - 0.5) * stepM),
  );
  ctx.drawImage(ground, -stepPx, -stepPx, TILE_PX + 2 * stepPx, TILE_PX + 2 * stepPx);
  const isDetailed = gameMap.cellM * pixelsPerM >= DETAIL_PX;
  if (!isDetailed && gameMap.columns > 0) {
    /** @type {(metres: number, pixel: number) => number} */
    const cellAt = (metres, pixel) => Math.floor((metres + (pixel + 0.5) / pixelsPerM) / gameMap.cellM);
    ctx.drawImage(sampled(TILE_PX, (i, j) => PLAIN[gameMap.cell(cellAt(x, i), cellAt(y, j))]), 0, 0);
  }
  ctx.setTransform(pixelsPerM, 0, 0, pixelsPerM, -x * pixelsPerM, -y * pixelsPerM);
  if (pixelsPerM >= 8) scatterGrass(ctx, groundColour, x, y, sideM);
  if (isDetailed && gameMap.columns > 0) {
    ctx.scale(gameMap.cellM, gameMap.cellM);
    const [left, top] = [x, y].map((metres) => Math.floor(metres / gameMap.cellM) - OVERHANG_CELLS);
    paintCells(ctx, gameMap, left, top, Math.ceil(sideM / gameMap.cellM) + 2 * OVERHANG_CELLS + 1);
  }
  return ctx.canvas;
}

/**
 * @param {number} side
 * @param {(i: number, j: number) => Colour | undefined} colourAt
 */
function sampled(side, colourAt) {
  const [ctx, image] = [offscreen(side, side), new ImageData(side, side)];
  for (let n = 0; n < side * side; n++) {
    const colour = colourAt(n % side, Math.floor(n / side));
    if (!colour) continue;
    image.data.set(colour, n * 4);
    image.data[n * 4 + 3] = 255;
  }
  ctx.putImageData(image, 0, 0);
  return ctx.canvas;
}

/**
 * @param {Context2D} ctx
 * @param {(x: number, y: number) => Colour} groundColour
 * @param {number} left
 * @param {number} top
 * @param {number} sideM
 */
function scatterGrass(ctx, groundColour, left, top, sideM) {
  for (let row = Math.floor(top / 2) - 1; row * 2 < top + sideM + 1; row++) {
    for (let column = Math.floor(left / 2) - 1; column * 2 < left + sideM + 1; column++) {
      const [sample, x, y] = [
        hash(column, row),
        2 * (column + hash(column, row, 1)),
        2 * (row + hash(column, row, 2)),
      ];
      if (sample >= 0.37) continue;
      const [red, green, blue] = groundColour(x, y);
      if (green < red + 8 || green < blue) {
        disc(ctx, "#00000018", x, y, 0.06 + sample / 3);
      } else if (sample < 0.34) {
        line(ctx, sample < 0.2 ? "#d9ffb020" : "#06201828", 0.08, [
          x - 0.2,
          y - 0.24,
          x - 0.07,
          y,
          x,
          y - 0.36,
          x + 0.07,
          y,
          x + 0.22,
          y - 0.2,
        ]);
      } else {
        disc(ctx, sample < 0.355 ? "#fff3c455" : "#ffc9dd44", x, y, 0.09);
        disc(ctx, "#fff3c438", x + 0.3, y + 0.17, 0.07);
      }
    }
  }
}

/**
 * @param {Context2D} ctx Scaled so that one unit is one cell.
 * @param {GameMap} gameMap
 * @param {number} left
 * @param {number} top
 * @param {number} side
 */
function paintCells(ctx, gameMap, left, top, side) {
  /** @type {[number, number][][]} The cells' coordinates, grouped by kind. */
  const cells = Object.values(Cell).map(() => []);
  for (let y = top; y < top + side; y++) {
    for (let x = left; x < left + side; x++) cells[gameMap.cell(x, y)].push([x, y]);
  }
  if (cells[Cell.Water].length > 0) paintWater(ctx, gameMap, left, top, side);
  for (const [x, y] of cells[Cell.Water].filter(([x, y]) => hash(x, y, 3) < 0.05)) {
    line(ctx, "#bfe9ff38", 0.08, [
      x + 0.15,
      y + 0.5,
      x + 0.4,
      y + 0.42,
      x + 0.6,
      y + 0.55,
      x + 0.85,
      y + 0.47,
    ]);
  }
  paintWalls(ctx, gameMap, cells[Cell.Wall]);
  paintFoliage(ctx, cells[Cell.Foliage]);
  cells[Cell.Tree].forEach(([x, y]) => disc(ctx, "#06161248", x + 0.95, y + 1.05, 1.3));
  cells[Cell.Tree].forEach(([x, y]) => paintTree(ctx, x, y));
}

/**
 * @param {Context2D} ctx
 * @param {[number, number][]} cells
 */
function paintFoliage(ctx, cells) {
  FOLIAGE_LAYERS.forEach(({ colour, shift, radius, leaves }, layer) => {
    ctx.fillStyle = colour;
    ctx.beginPath();
    for (const [x, y] of cells) {
      for (let leaf = 0; leaf < leaves; leaf++) {
        const [across, down, size] = [0, 1, 2].map((n) => hash(x, y, 30 * Math.max(1, layer) + 3 * leaf + n));
        ctx.moveTo(x + across + shift, y + down + shift);
        ctx.arc(x + across + shift, y + down + shift, radius * (0.7 + 0.5 * size), 0, TAU);
      }
    }
    ctx.fill();
  });
}

/**
 * @param {Context2D} ctx
 * @param {GameMap} gameMap
 * @param {[number, number][]} walls
 */
function paintWalls(ctx, gameMap, walls) {
  /** @type {(colour: string, cells: [number, number][], x: number, y: number, width: number, height: number) => void} */
  const fill = (colour, cells, right, down, width, height) => {
    ctx.fillStyle = colour;
    ctx.beginPath();
    cells.forEach(([x, y]) => ctx.rect(x + right, y + down, width, height));
    ctx.fill();
  };
  /** @type {(right: number, down: number) => [number, number][]} */
  const bare = (right, down) => walls.filter(([x, y]) => gameMap.cell(x + right, y + down) !== Cell.Wall);
  fill("#06121450", walls, 0, 0, 1.45, 1.5);
  fill("#1b242b", walls, -0.07, -0.07, 1.14, 1.14);
  fill("#848c94", walls, 0, 0, 1, 1);
  fill("#ffffff10", walls.filter(([x, y]) => hash(x, y, 7) < 0.3), 0.06, 0.06, 0.88, 0.88);
  fill("#00000010", walls.filter(([x, y]) => hash(x, y, 7) > 0.7), 0.06, 0.06, 0.88, 0.88);
  fill("#aeb5ba", bare(0, -1), 0, 0, 1, 0.12);
  fill("#9fa7ad", bare(-1, 0), 0, 0, 0.1, 1);
  fill("#525b66", bare(0, 1), 0, 0.64, 1, 0.36);
}

/**
 * @param {Context2D} ctx
 * @param {number} x
 * @param {number} y
 */
function paintTree(ctx, x, y) {
  const [size, turned] = [0.9 + 0.35 * hash(x, y, 8), TAU * hash(x, y, 9)];
  TREE_GREENS[Math.floor(hash(x, y, 10) * TREE_GREENS.length)].forEach((green, layer) => {
    const [radius, lift] = [size * (1.05 - 0.34 * layer), 0.5 - 0.14 * layer];
    const angles = Array.from({ length: 7 }, (_, n) => turned + layer + n * TAU / 7);
    const lobes = angles.map((
      angle,
    ) => [x + lift + Math.cos(angle) * radius * 0.7, y + lift + Math.sin(angle) * radius * 0.7]);
    trace(ctx, lobes.flat());
    ctx.fillStyle = green;
    ctx.fill();
    lobes.forEach(([lobeX, lobeY]) => disc(ctx, green, lobeX, lobeY, radius * 0.48));
  });
}
