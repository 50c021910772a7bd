// Draws obstacles, their health, hits and rubble, and the preview of build mode.

import { RUBBLE_MS } from "../obstacles.js";
import { healthColour } from "./actors.js";
import { BAD, disc, GOOD, hash, INK, label, line, OUTLINE, ring, TAU } from "./primitives.js";

/** @import { Builder } from "../builder.js" */
/** @import { Point } from "../camera.js" */
/** @import { Obstacle } from "../obstacles.js" */
/** @import { Context2D, Frame } from "./primitives.js" */

/** An obstacle that blocks sight is drawn as stone, and any other as timber. */
const STONE = { dark: "#4b5560", fill: "#98a3ad", light: "#c3ccd3" };
const TIMBER = { dark: "#4a2d12", fill: "#b9834a", light: "#e0b47a" };
const [RISE_MS, HIT_MS, FALL_MS] = [160, 350, 800];
const MAX_CRACKS = 7;
/** A smaller or a larger obstacle gets no bricks or planks. */
const [MIN_DETAIL_PX, MAX_DETAIL_M] = [10, 40];
const [BRICK_M, PLANK_M] = [1, 0.5];
const GRID_CELLS = 3;

/** @type {(obstacle: Obstacle) => [halfX: number, halfY: number]} */
const halvesOf = ({ radius = 0, size }) => size ? [size[0] / 2, size[1] / 2] : [radius, radius];
/** @type {(obstacle: Obstacle) => typeof STONE} */
const materialOf = ({ blocks_sight }) => blocks_sight ? STONE : TIMBER;
/** @type {(obstacle: Obstacle) => number} From 0 to 1. */
const healthOf = ({ health, full_health }) => health !== null && full_health ? health / full_health : 1;
/** @type {(obstacle: Obstacle, n: number, salt: number) => number} */
const sample = ({ x, y }, n, salt) => hash(x * 16 + n * 7919, y * 16, salt);

/** @param {Frame} frame */
function visibleObstacles({ camera, actors }) {
  return actors.referee.obstacles.of(actors.client.view.space?.id).filter((obstacle) => {
    const [{ x, y }, reach] = [obstacle, Math.hypot(...halvesOf(obstacle)) + 1];
    return camera.sees([x - reach, y - reach, x + reach, y + reach]);
  });
}

/** @param {Frame} frame */
function recentFalls({ actors, nowMs }) {
  return actors.referee.obstacles.fallen
    .filter(({ space, atMs }) => space === actors.client.view.space?.id && nowMs - atMs < RUBBLE_MS)
    .map(({ obstacle, atMs }) => ({ obstacle, ageMs: Math.max(0, nowMs - atMs) }));
}

/**
 * Draws rubble and obstacles, which belong to the ground and so are dark at night.
 * @param {Frame} frame
 */
export function drawObstacles(frame) {
  const { ctx, nowMs } = frame;
  for (const { obstacle, ageMs } of recentFalls(frame)) {
    ctx.globalAlpha = Math.min(1, 4 * (1 - ageMs / RUBBLE_MS));
    inMetres(frame, obstacle, 0, () => paintRubble(ctx, obstacle, Math.min(1, ageMs / FALL_MS)));
  }
  ctx.globalAlpha = 1;
  const obstacles = visibleObstacles(frame);
  ctx.fillStyle = "#04100e55";
  for (const obstacle of obstacles) {
    inMetres(frame, obstacle, 0.3, () => {
      outline(ctx, obstacle);
      ctx.fill();
    });
  }
  for (const obstacle of obstacles) {
    const shake = Math.max(0, 1 - (nowMs - obstacle.hitAtMs) / HIT_MS) * 0.09 * Math.sin(nowMs / 22);
    inMetres(frame, obstacle, shake, () => paintObstacle(frame, obstacle));
  }
}

/**
 * Draws what must show at night and over a crowd: health, the splinters of hits, and the burst of a fall.
 * @param {Frame} frame
 */
export function drawObstacleDamage(frame) {
  const { ctx, camera, nowMs } = frame;
  for (const obstacle of visibleObstacles(frame).filter((it) => healthOf(it) < 1)) {
    const [{ x, y }, health] = [camera.toScreen(obstacle), healthOf(obstacle)];
    const half = Math.max(6, Math.min(30, 0.75 * Math.max(...halvesOf(obstacle)) * camera.pixelsPerM));
    burst(frame, obstacle, (nowMs - obstacle.hitAtMs) / HIT_MS, 6, obstacle.hitAtMs);
    line(ctx, OUTLINE, 7, [x - half, y, x + half, y]);
    line(ctx, healthColour(health), 4, [x - half, y, x - half + 2 * half * health, y]);
  }
  for (const { obstacle, ageMs } of recentFalls(frame).filter(({ ageMs }) => ageMs < FALL_MS)) {
    const [{ x, y }, age] = [camera.toScreen(obstacle), ageMs / FALL_MS];
    ring(ctx, `rgb(255 240 208 / ${1 - age})`, 1 + 5 * (1 - age), x, y, (1 + 4 * age) * camera.pixelsPerM);
    burst(frame, obstacle, age, 20, 0);
  }
}

/**
 * Draws the cells that wait for the referee, and the cell under the pointer with the result of a click.
 * @param {Frame} frame
 * @param {Builder} builder
 * @param {Point | null} pointer In pixels.
 */
export function drawBuildPreview({ ctx, camera }, builder, pointer) {
  const { tool, cellM } = builder;
  /** @type {(cell: { column: number, row: number }) => [number, number, number, number]} */
  const square = ({ column, row }) =>
    camera.rectangle([column * cellM, row * cellM, (column + 1) * cellM, (row + 1) * cellM]);
  ctx.fillStyle = "#ffffff55";
  builder.requests.forEach((request) => ctx.fillRect(...square(request)));
  if (!pointer || !tool) return;
  const cell = builder.cellAt(camera.toWorld(pointer));
  for (let across = -GRID_CELLS; across <= GRID_CELLS; across++) {
    for (let down = -GRID_CELLS; down <= GRID_CELLS; down++) {
      const opacity = Math.max(0, 0.22 * (1 - Math.hypot(across, down) / (GRID_CELLS + 0.5)));
      [ctx.strokeStyle, ctx.lineWidth] = [`rgb(255 255 255 / ${opacity})`, 1];
      ctx.strokeRect(...square({ column: cell.column + across, row: cell.row + down }));
    }
  }
  const [problem, [x, y, side]] = [builder.problem(tool, cell), square(cell)];
  const fill = problem || tool === "remove" ? BAD : (tool === "wall" ? STONE : TIMBER).fill;
  [ctx.fillStyle, ctx.strokeStyle, ctx.lineWidth] = [`${fill}88`, problem ? BAD : GOOD, 2];
  ctx.fillRect(x, y, side, side);
  ctx.strokeRect(x, y, side, side);
  const standing = builder.obstacleAt(cell);
  const isRepair = standing && healthOf(standing) < 1 && standing.blocks_sight === (tool === "wall");
  const text = problem ?? (isRepair && tool !== "remove" ? "Repair" : "");
  label(ctx, problem ? BAD : INK, text, x + side / 2, y - 10);
}

/**
 * Calls `paint` with the obstacle's centre as the origin, and a metre as the unit.
 * @type {(frame: Frame, obstacle: Obstacle, offsetM: number, paint: () => void) => void}
 */
function inMetres({ ctx, camera, nowMs }, obstacle, offsetM, paint) {
  const { x, y } = camera.toScreen({ x: obstacle.x + offsetM, y: obstacle.y + offsetM });
  const risen = Math.max(0, Math.min(1, (nowMs - obstacle.placedAtMs) / RISE_MS));
  const scale = camera.pixelsPerM * (0.6 + 0.4 * risen);
  ctx.save();
  ctx.translate(x, y);
  ctx.rotate(obstacle.turn);
  ctx.scale(scale, scale);
  paint();
  ctx.restore();
}

/** @type {(ctx: Context2D, obstacle: Obstacle) => void} */
function outline(ctx, obstacle) {
  const [halfX, halfY] = halvesOf(obstacle);
  ctx.beginPath();
  if (obstacle.size) ctx.rect(-halfX, -halfY, 2 * halfX, 2 * halfY);
  else ctx.arc(0, 0, halfX, 0, TAU);
}

/** @type {(frame: Frame, obstacle: Obstacle) => void} */
function paintObstacle({ ctx, camera, nowMs }, obstacle) {
  const [[halfX, halfY], { dark, fill }] = [halvesOf(obstacle), materialOf(obstacle)];
  outline(ctx, obstacle);
  [ctx.fillStyle, ctx.strokeStyle, ctx.lineWidth] = [fill, dark, 0.14];
  ctx.fill();
  ctx.stroke();
  const longestM = 2 * Math.max(halfX, halfY);
  if (longestM * camera.pixelsPerM < MIN_DETAIL_PX || longestM > MAX_DETAIL_M) return;
  ctx.clip();
  (obstacle.blocks_sight ? paintBricks : paintPlanks)(ctx, halfX, halfY);
  for (let n = 0; n < Math.ceil((1 - healthOf(obstacle)) * MAX_CRACKS); n++) {
    const angle = TAU * (n * 0.38 + sample(obstacle, 0, 0));
    const corners = [1.4, 0.8, 0.5, 0.15].flatMap((far, step) => {
      const bent = angle + 0.7 * (sample(obstacle, n, step) - 0.5);
      return [Math.cos(bent) * far * halfX, Math.sin(bent) * far * halfY];
    });
    line(ctx, OUTLINE, 0.1, corners);
  }
  ctx.fillStyle = `rgb(255 243 208 / ${0.6 * Math.max(0, 1 - (nowMs - obstacle.hitAtMs) / HIT_MS)})`;
  ctx.fillRect(-halfX, -halfY, 2 * halfX, 2 * halfY);
}

/** @type {(ctx: Context2D, halfX: number, halfY: number) => void} */
function paintBricks(ctx, halfX, halfY) {
  const height = BRICK_M * 2 / 3;
  for (let row = 0, y = -halfY; y < halfY - 0.01; row++, y += height) {
    line(ctx, STONE.light, 0.1, [-halfX, y + 0.12, halfX, y + 0.12]);
    line(ctx, STONE.dark, 0.07, [-halfX, y, halfX, y]);
    for (let x = -halfX + row % 2 * BRICK_M / 2; x < halfX; x += BRICK_M) {
      line(ctx, STONE.dark, 0.07, [x, y, x, y + height]);
    }
  }
}

/** @type {(ctx: Context2D, halfX: number, halfY: number) => void} */
function paintPlanks(ctx, halfX, halfY) {
  for (let x = -halfX + PLANK_M; x < halfX; x += PLANK_M) line(ctx, TIMBER.dark, 0.06, [x, -halfY, x, halfY]);
  for (const way of [1, -1]) {
    line(ctx, TIMBER.dark, 0.42, [-halfX, -halfY * way, halfX, halfY * way]);
    line(ctx, TIMBER.light, 0.28, [-halfX, -halfY * way, halfX, halfY * way]);
  }
}

/** @type {(ctx: Context2D, obstacle: Obstacle, settled: number) => void} */
function paintRubble(ctx, obstacle, settled) {
  const [[halfX, halfY], { dark, fill }] = [halvesOf(obstacle), materialOf(obstacle)];
  const spread = 1.6 + 1.2 * (1 - (1 - settled) ** 3);
  for (let n = 0; n < 12; n++) {
    const [x, y] = [halfX, halfY].map((half, axis) => (sample(obstacle, n, axis) - 0.5) * spread * half);
    const [angle, length] = [TAU * sample(obstacle, n, 2), obstacle.blocks_sight ? 0.1 : 0.35];
    const ends = [1, -1].flatMap((way) => [
      x + way * Math.cos(angle) * length,
      y + way * Math.sin(angle) * length,
    ]);
    line(ctx, dark, 0.3, ends);
    line(ctx, fill, 0.18, ends);
  }
}

/**
 * Draws `count` splinters that fly from the obstacle, while `age` runs from 0 to 1.
 * @type {(frame: Frame, obstacle: Obstacle, age: number, count: number, seed: number) => void}
 */
function burst({ ctx, camera }, obstacle, age, count, seed) {
  const { x, y } = camera.toScreen(obstacle);
  for (let n = 0; n < count && age >= 0 && age < 1; n++) {
    const angle = TAU * sample(obstacle, n, seed);
    const far = (0.8 + (1 - (1 - age) ** 2) * (0.8 + count / 8 * hash(n, seed))) * camera.pixelsPerM;
    const radius = 0.2 * (1 - age) * camera.pixelsPerM;
    disc(ctx, materialOf(obstacle).light, x + Math.cos(angle) * far, y + Math.sin(angle) * far, radius);
  }
}
