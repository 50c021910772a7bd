// Paints pits as water, with a shore.

import { Cell } from "../map.js";

/** @import { GameMap } from "../map.js" */
/** @import { Context2D } from "./primitives.js" */

/**
 * Traces the shore through a blurred copy of the cells, which rounds off their corners. A cell's own weight is over
 * half, so the cell's centre is always on the correct side of the shore.
 * @param {Context2D} ctx
 * @param {GameMap} gameMap
 * @param {number} left
 * @param {number} top
 * @param {number} side
 */
export function paintWater(ctx, gameMap, left, top, side) {
  const wetness = Float32Array.from({ length: side * side }, (_, n) => {
    const [x, y] = [left + n % side, top + Math.floor(n / side)];
    let wet = 0;
    for (let near = 0; near < 9; near++) {
      wet += Number(gameMap.cell(x + near % 3 - 1, y + Math.floor(near / 3) - 1) === Cell.Water);
    }
    return wet / 9 * 0.55 + Number(gameMap.cell(x, y) === Cell.Water) * 0.45;
  });
  const [water, shore] = [new Path2D(), new Path2D()];
  for (let row = 0; row < side - 1; row++) {
    for (let column = 0; column < side - 1; column++) {
      const corners = [[0, 0], [1, 0], [1, 1], [0, 1]].map(([i, j]) => ({
        x: left + column + i + 0.5,
        y: top + row + j + 0.5,
        over: wetness[(row + j) * side + column + i] - 0.5,
      }));
      if (corners.some(({ over }) => over > 0)) addWetPart(corners, water, shore);
    }
  }
  [ctx.strokeStyle, ctx.lineWidth] = ["#8d8a62", 0.7];
  ctx.stroke(shore);
  ctx.fillStyle = "#2c6888";
  ctx.fill(water);
  ctx.save();
  ctx.clip(water);
  for (
    const [colour, width] of /** @type {const} */ ([["#327594", 2.4], ["#3f88a3", 1.1]])
  ) {
    [ctx.strokeStyle, ctx.lineWidth] = [colour, width];
    ctx.stroke(shore);
  }
  ctx.restore();
  [ctx.strokeStyle, ctx.lineWidth] = ["#a9d8dc", 0.1];
  ctx.stroke(shore);
}

/**
 * @param {{ x: number, y: number, over: number }[]} corners A square's corners, in order. A corner is wet if `over` is above 0.
 * @param {Path2D} water
 * @param {Path2D} shore
 */
function addWetPart(corners, water, shore) {
  const outline = corners.flatMap((from, n) => {
    const to = corners[(n + 1) % 4];
    const fraction = from.over / (from.over - to.over);
    const crossing = {
      x: from.x + (to.x - from.x) * fraction,
      y: from.y + (to.y - from.y) * fraction,
      over: 0,
    };
    return [...from.over > 0 ? [from] : [], ...from.over > 0 !== to.over > 0 ? [crossing] : []];
  });
  water.moveTo(outline[0].x, outline[0].y);
  outline.forEach((from, n) => {
    const to = outline[(n + 1) % outline.length];
    water.lineTo(to.x, to.y);
    if (from.over !== 0 || to.over !== 0) return;
    shore.moveTo(from.x, from.y);
    shore.lineTo(to.x, to.y);
  });
}
