// Darkens the ground at night, except round players and the NPCs that carry a light.

import { styleOf } from "./sprites.js";

/** @import { Frame } from "./primitives.js" */

const NIGHT = [104, 120, 200];
/** @type {[hour: number, colour: number[]][]} The colour by which the ground is multiplied, from midnight to midnight. */
const SKY = [
  [0, NIGHT],
  [4.5, NIGHT],
  [6, [240, 190, 185]],
  [7.5, [255, 255, 255]],
  [17.5, [255, 255, 255]],
  [19, [255, 185, 150]],
  [20.5, NIGHT],
  [24, NIGHT],
];
const LIGHT_M = 9;
const MAX_LIGHTS = 24;

/** @type {(frame: Frame, hour: number) => void} */
export function drawNight({ ctx, camera, actors }, hour) {
  const next = SKY.findIndex(([from]) => from > hour);
  const [[fromHour, from], [toHour, to]] = [SKY[next - 1], SKY[next]];
  const sky = from.map((value, n) => value + (to[n] - value) * (hour - fromHour) / (toHour - fromHour));
  if (sky.every((value) => value === 255)) return;
  ctx.save();
  [ctx.globalCompositeOperation, ctx.fillStyle] = ["multiply", `rgb(${sky.join(" ")})`];
  ctx.fillRect(0, 0, camera.width, camera.height);
  [ctx.globalCompositeOperation, ctx.globalAlpha] = ["color-dodge", 1 - sky[0] / 255];
  const lights = [...actors.byEntity.values()].filter(({ entity, health, at: { x, y } }) =>
    health > 0 && (entity.isPlayer || styleOf(entity.archetype ?? "").hasLight) &&
    camera.sees([x - LIGHT_M, y - LIGHT_M, x + LIGHT_M, y + LIGHT_M])
  );
  const radius = LIGHT_M * camera.pixelsPerM;
  for (const { x, y } of lights.slice(0, MAX_LIGHTS).map(({ at }) => camera.toScreen(at))) {
    const glow = ctx.createRadialGradient(x, y, 0, x, y, radius);
    glow.addColorStop(0, "#dcb448");
    glow.addColorStop(1, "#000000");
    ctx.fillStyle = glow;
    ctx.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
  }
  ctx.restore();
}
