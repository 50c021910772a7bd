// Draws the minimap: the whole map in a corner, with each region in its node's colour.

import { CROSSING_MS } from "../cluster.js";
import { byId, surface } from "../dom.js";
import { styleOf } from "./sprites.js";
import { BAD, disc, GOLD, OUTLINE, ring } from "./primitives.js";

/** @import { Cluster } from "../cluster.js" */
/** @import { Box } from "../gateway.js" */
/** @import { Overlay } from "../panels/cluster.js" */
/** @import { Ground } from "./ground.js" */
/** @import { LevelGround } from "./level.js" */
/** @import { Frame } from "./primitives.js" */

/**
 * @param {Frame} frame
 * @param {Ground | LevelGround} ground
 * @param {Cluster} cluster
 * @param {Set<Overlay>} shown
 */
export function drawMinimap({ camera, actors, nowMs }, ground, cluster, shown) {
  const [canvas, { min, size }, space] = [byId("minimap"), ground.gameMap, actors.client.view.space?.id];
  [canvas.hidden, canvas.style.aspectRatio] = [false, String(Math.max(1, Math.min(3, size.x / size.y)))];
  const { ctx, width, height } = surface(canvas);
  const scale = Math.min(width / size.x, height / size.y);
  /** @type {(box: Box) => [number, number, number, number]} */
  const scaled = (
    [minX, minY, maxX, maxY],
  ) => [minX * scale, minY * scale, (maxX - minX) * scale, (maxY - minY) * scale];
  ctx.clearRect(0, 0, width, height);
  ctx.translate(width / 2 - (min.x + size.x / 2) * scale, height / 2 - (min.y + size.y / 2) * scale);
  ground.drawWhole(ctx, scaled([min.x, min.y, min.x + size.x, min.y + size.y]));

  for (const region of cluster.regionsOf(space)) {
    const [x, y, across, down] = scaled(region.box);
    const colour = cluster.isOrphan(region) ? BAD : cluster.colourOf(region.node);
    if (shown.has("regions")) {
      [ctx.fillStyle, ctx.strokeStyle, ctx.lineWidth] = [
        colour + (cluster.isOrphan(region) ? "aa" : "30"),
        `${colour}aa`,
        1,
      ];
      ctx.fillRect(x, y, across, down);
      ctx.strokeRect(x + 0.75, y + 0.75, across - 1.5, down - 1.5);
    }
    ctx.fillStyle = "#080f1890";
    if (shown.has("dormant") && region.state === "dormant") ctx.fillRect(x, y, across, down);
  }
  for (const { x, y, to, atMs } of shown.has("handoffs") ? cluster.crossings.values() : []) {
    const age = Math.max(0, nowMs - atMs) / CROSSING_MS;
    if (age < 1 && cluster.regions.get(to)?.space === space) {
      ring(ctx, `rgb(255 255 255 / ${1 - age})`, 1.2, x * scale, y * scale, 1 + 6 * age);
    }
  }
  ctx.fillStyle = "#e0b47a";
  for (const { x, y } of actors.referee.obstacles.of(space)) ctx.fillRect(x * scale - 1, y * scale - 1, 2, 2);
  for (const { entity, at } of actors.byEntity.values()) {
    ctx.fillStyle = entity.isPlayer ? "#66e0e8" : styleOf(entity.archetype ?? "").colour;
    ctx.fillRect(at.x * scale - 0.6, at.y * scale - 0.6, 1.2, 1.2);
  }
  [ctx.strokeStyle, ctx.lineWidth] = ["#ffffffcc", 1];
  ctx.strokeRect(...scaled(camera.box));
  if (!actors.focusPlayer) return;
  disc(ctx, OUTLINE, actors.focusPlayer.at.x * scale, actors.focusPlayer.at.y * scale, 3.5);
  disc(ctx, GOLD, actors.focusPlayer.at.x * scale, actors.focusPlayer.at.y * scale, 2.4);
}
