// Paints pits as water, with a shore.

import { Cell } from "../land.js";

/** @import { Land } from "../land.js" */
/** @import { Pen } from "./pen.js" */

/**
 * Traces the shore through a blurred copy of the cells, which rounds off their steps. A cell's own weight is over
 * half, so its middle is always on the right side.
 * @param {Pen} pen
 * @param {Land} land
 * @param {number} left
 * @param {number} top
 * @param {number} side
 */
export function paintWater(pen, land, left, top, side) {
  const wetness = Float32Array.from({ length: side * side }, (_, n) => {
    const [x, y] = [left + n % side, top + Math.floor(n / side)];
    let wet = 0;
    for (let near = 0; near < 9; near++) {
      wet += Number(land.cell(x + near % 3 - 1, y + Math.floor(near / 3) - 1) === Cell.Water);
    }
    return wet / 9 * 0.55 + Number(land.cell(x, y) === Cell.Water) * 0.45;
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
  [pen.strokeStyle, pen.lineWidth] = ["#8d8a62", 0.7];
  pen.stroke(shore);
  pen.fillStyle = "#2c6888";
  pen.fill(water);
  pen.save();
  pen.clip(water);
  for (
    const [colour, width] of /** @type {const} */ ([["#327594", 2.4], ["#3f88a3", 1.1]])
  ) {
    [pen.strokeStyle, pen.lineWidth] = [colour, width];
    pen.stroke(shore);
  }
  pen.restore();
  [pen.strokeStyle, pen.lineWidth] = ["#a9d8dc", 0.1];
  pen.stroke(shore);
}

/**
 * @param {{ x: number, y: number, over: number }[]} corners Of one square, in order. Each is wet if `over` is above 0.
 * @param {Path2D} water
 * @param {Path2D} shore
 */
function addWetPart(corners, water, shore) {
  const outline = corners.flatMap((from, n) => {
    const to = corners[(n + 1) % 4];
    const share = from.over / (from.over - to.over);
    const crossing = { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share, over: 0 };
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
