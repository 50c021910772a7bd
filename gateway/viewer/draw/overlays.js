// The admin's overlays: regions and their nodes, handoffs, quadtrees, packets, and an NPC's threats and path.

import { CROSSING_MS } from "../cluster.js";
import { counted } from "../dom.js";
import { BAD, disc, GOOD, INK, label, line, ring, trace } from "./primitives.js";

/** @import { Actor } from "../actor.js" */
/** @import { Cluster, Region } from "../cluster.js" */
/** @import { Overlay } from "../panels/cluster.js" */
/** @import { Explanation } from "../panels/explanation.js" */
/** @import { Frame } from "./primitives.js" */

const TAKEOVER_MS = 1200;
const UPDATE_MARK_MS = 350;
const HATCH_GAP_PX = 16;
/** From this zoom on, a region is labelled beside its borders, because its middle is off the screen. */
const CLOSE_PIXELS_PER_M = 5;

/**
 * @param {Frame} frame
 * @param {Cluster} cluster
 * @param {Set<Overlay>} shown
 */
export function drawRegions(frame, cluster, shown) {
  const { ctx, camera, actors, nowMs } = frame;
  const isClose = camera.pixelsPerM >= CLOSE_PIXELS_PER_M;
  for (
    const region of cluster.regionsOf(actors.client.view.space?.id).filter(({ box }) => camera.sees(box))
  ) {
    const [x, y, width, height] = onScreen(frame, region);
    const [isOrphan, isIdle] = [cluster.isOrphan(region), ["dormant", "skipped"].includes(region.state)];
    const colour = isOrphan ? BAD : cluster.colourOf(region.node);
    if (shown.has("dormant") && isIdle) {
      ctx.fillStyle = region.state === "dormant" ? "#080f18a0" : "#080f1838";
      ctx.fillRect(x, y, width, height);
      if (region.state === "dormant") hatch(frame, "#ffffff14", x, y, width, height);
    }
    if (!shown.has("regions")) continue;
    if (isOrphan) hatch(frame, `${BAD}50`, x, y, width, height);
    const flash = Math.max(0, 1 - (nowMs - (cluster.movedAtMs.get(region.id) ?? -Infinity)) / TAKEOVER_MS);
    [ctx.fillStyle, ctx.strokeStyle] = [colour, colour];
    ctx.globalAlpha = (isOrphan ? 0.14 : isClose ? 0 : 0.11) + 0.35 * flash;
    if (isOrphan || !isClose || flash > 0) ctx.fillRect(x, y, width, height);
    for (const [alpha, band] of isClose ? [[0.07, 26], [0.12, 11], [0.9, 2]] : [[0.75, 1.5]]) {
      [ctx.globalAlpha, ctx.lineWidth] = [alpha, band];
      ctx.strokeRect(x + band / 2 + 0.5, y + band / 2 + 0.5, width - band - 1, height - band - 1);
    }
    ctx.globalAlpha = 1;
    labelRegion(frame, region, colour, isOrphan ? "no node" : region.node);
  }
}

/**
 * A region's rectangle in pixels, clipped a little outside the screen.
 * @param {Frame} frame
 * @param {Region} region
 */
function onScreen({ camera }, { box }) {
  const [x, y, width, height] = camera.rectangle(box);
  const [left, top] = [Math.max(x, -40), Math.max(y, -40)];
  return [
    left,
    top,
    Math.min(x + width, camera.width + 40) - left,
    Math.min(y + height, camera.height + 40) - top,
  ];
}

/** @type {(frame: Frame, region: Region, colour: string, node: string) => void} */
function labelRegion(frame, region, colour, node) {
  const [{ ctx, camera }, [x, y, width, height]] = [frame, onScreen(frame, region)];
  if (camera.pixelsPerM < CLOSE_PIXELS_PER_M) {
    if (width < 60 || height < 44) return;
    label(ctx, colour, node, x + 8, y + 14, 12, "left");
    const state = { skipped: "idle", awake: "" }[region.state] ?? region.state;
    const lines = width < 130 ? [state || counted(region.npcs, "NPC")] : [counted(region.npcs, "NPC"), state];
    return label(ctx, `${INK}cc`, lines.filter(Boolean).join(" · "), x + 8, y + 29, 10.5, "left");
  }
  const text = `region ${region.id} · ${node}`;
  const alongX = Math.max(x + 90, Math.min(x + width - 90, Math.max(200, camera.width * 0.36)));
  const alongY = Math.max(y + 60, Math.min(y + height - 60, camera.height * 0.17));
  if (width < 180 || height < 40) return;
  if (x > 0) label(ctx, colour, text, x + 12, alongY, 12, "left");
  else if (x + width < camera.width) label(ctx, colour, text, x + width - 12, alongY, 12, "right");
  else if (y > 0) label(ctx, colour, text, alongX, y + 16, 12);
  else if (y + height < camera.height) label(ctx, colour, text, alongX, y + height - 15, 12);
}

/** @type {(frame: Frame, colour: string, x: number, y: number, width: number, height: number) => void} */
function hatch({ ctx }, colour, x, y, width, height) {
  [ctx.strokeStyle, ctx.lineWidth] = [colour, 1.5];
  ctx.beginPath();
  for (let along = HATCH_GAP_PX / 2; along < width + height; along += HATCH_GAP_PX) {
    ctx.moveTo(x + Math.min(along, width), y + Math.max(0, along - width));
    ctx.lineTo(x + Math.max(0, along - height), y + Math.min(along, height));
  }
  ctx.stroke();
}

/** @type {(frame: Frame, cluster: Cluster) => void} */
export function drawQuadtrees({ ctx, camera }, cluster) {
  [ctx.strokeStyle, ctx.lineWidth] = ["#ffffff48", 1];
  ctx.beginPath();
  for (const cells of cluster.cells) {
    for (let n = 0; n < cells.length; n += 4) {
      ctx.rect(...camera.rectangle([cells[n], cells[n + 1], cells[n + 2], cells[n + 3]]));
    }
  }
  ctx.stroke();
}

/** @type {(frame: Frame, cluster: Cluster) => void} */
export function drawHandoffs({ ctx, camera, actors, nowMs }, cluster) {
  for (const crossing of cluster.crossings.values()) {
    const [from, to] = [cluster.regions.get(crossing.from), cluster.regions.get(crossing.to)];
    const age = Math.max(0, nowMs - crossing.atMs) / CROSSING_MS;
    if (age >= 1 || !from || !to || to.space !== actors.client.view.space?.id) continue;
    const [{ x, y }, colour] = [camera.toScreen(crossing), cluster.colourOf(to.node)];
    const radius = Math.max(12, Math.min(56, camera.pixelsPerM * 3)) * (1.2 - (1 - age) ** 3);
    ctx.globalAlpha = Math.min(1, 2 * (1 - age));
    ring(ctx, cluster.colourOf(from.node), 1.5, x, y, radius * 0.6);
    ring(ctx, colour, 2.5, x, y, radius);
    if (camera.pixelsPerM >= CLOSE_PIXELS_PER_M) {
      label(ctx, colour, `handed to region ${to.id}`, x, y - radius - 10);
    }
  }
  ctx.globalAlpha = 1;
}

/**
 * Dims everything outside the client's view, about which the client is sent nothing.
 * @param {Frame} frame
 */
export function drawViewEdge({ ctx, camera, actors }) {
  const [at, viewM] = [actors.focusPlayer?.at, actors.client.welcome?.viewM ?? 0];
  if (!at) return;
  const [x, y, width, height] = camera.rectangle([at.x - viewM, at.y - viewM, at.x + viewM, at.y + viewM]);
  if (x < 0 && y < 0 && x + width > camera.width && y + height > camera.height) return;
  ctx.beginPath();
  ctx.rect(0, 0, camera.width, camera.height);
  ctx.rect(x, y, width, height);
  ctx.fillStyle = "#0b131834";
  ctx.fill("evenodd");
  [ctx.strokeStyle, ctx.lineWidth] = ["#ffffff90", 1];
  ctx.setLineDash([4, 5]);
  ctx.strokeRect(x, y, width, height);
  ctx.setLineDash([]);
  if (width > 110) {
    label(
      ctx,
      INK,
      `in view: ${counted(actors.client.view.npcs.size, "NPC")}`,
      x + width / 2,
      y + height + 12,
    );
  }
}

/**
 * Marks each entity when a packet updates it. An entity that stands or walks straight needs no updates.
 * @param {Frame} frame
 */
export function drawUpdates({ ctx, camera, actors, nowMs }) {
  for (const [actor, { what, atMs }] of actors.updates) {
    const [age, { x, y }] = [Math.max(0, nowMs - atMs) / UPDATE_MARK_MS, camera.toScreen(actor.at)];
    if (age >= 1) continue;
    const half = Math.max(4, camera.pixelsPerM * 1.3) + 4 * age;
    [ctx.globalAlpha, ctx.strokeStyle, ctx.lineWidth] = [1 - age, what === "entered" ? GOOD : "#ffffff", 1.5];
    ctx.strokeRect(x - half, y - half, 2 * half, 2 * half);
  }
  ctx.globalAlpha = 1;
}

/** @type {(frame: Frame, actor: Actor, explanation: Explanation) => void} */
export function drawExplanation({ ctx, camera, actors, nowMs }, actor, { path, threats }) {
  if (actor.health === 0) return;
  const from = camera.toScreen(actor.at);
  threats.forEach(({ id, is_player }) => {
    const enemy = actors.find(BigInt(id), is_player);
    const to = enemy && camera.toScreen(enemy.at);
    if (to) line(ctx, `${BAD}55`, 1.5, [from.x, from.y, to.x, to.y]);
  });
  // The explanation is slightly old, so skip the corners that the NPC has passed since.
  const { to } = actor.entity.segment;
  const next = path.findIndex(({ x, y }, n) => n > 0 && Math.hypot(x - to.x, y - to.y) < 0.5);
  const corners = path.slice(Math.max(1, next)).map((corner) => camera.toScreen(corner));
  [ctx.strokeStyle, ctx.lineWidth, ctx.lineDashOffset] = ["#ffffffcc", 2, -nowMs / 40];
  ctx.setLineDash([2, 7]);
  trace(ctx, [from, ...corners].flatMap(({ x, y }) => [x, y]));
  ctx.stroke();
  ctx.setLineDash([]);
  ctx.lineDashOffset = 0;
  corners.forEach(({ x, y }, n) => disc(ctx, "#ffffff", x, y, n === corners.length - 1 ? 4 : 2.5));
}
