// What players never see: regions and their nodes, handoffs, quadtrees, packets, and an NPC's mind.

import { CROSSING_MS } from "../cluster.js";
import { counted } from "../dom.js";
import { BAD, disc, GOOD, INK, label, line, ring, trace } from "./pen.js";

/** @import { Actor } from "../actor.js" */
/** @import { Cluster, Region } from "../cluster.js" */
/** @import { Overlay } from "../panels/cluster.js" */
/** @import { Explanation } from "../panels/explanation.js" */
/** @import { Frame } from "./pen.js" */

const TAKEOVER_MS = 1200;
const NEWS_MS = 350;
const HATCH_GAP_PX = 16;
/** From this close, a region is named beside its borders, since its middle is off the screen. */
const CLOSE_PIXELS_PER_M = 5;

/**
 * @param {Frame} frame
 * @param {Cluster} cluster
 * @param {Set<Overlay>} shown
 */
export function drawRegions(frame, cluster, shown) {
  const { pen, camera, cast, nowMs } = frame;
  const isClose = camera.pixelsPerM >= CLOSE_PIXELS_PER_M;
  for (const region of cluster.regionsOf(cast.client.view.space?.id).filter(({ box }) => camera.sees(box))) {
    const [x, y, width, height] = onScreen(frame, region);
    const [isOrphan, isResting] = [cluster.isOrphan(region), ["dormant", "skipped"].includes(region.state)];
    const colour = isOrphan ? BAD : cluster.colourOf(region.node);
    if (shown.has("dormant") && isResting) {
      pen.fillStyle = region.state === "dormant" ? "#080f18a0" : "#080f1838";
      pen.fillRect(x, y, width, height);
      if (region.state === "dormant") hatch(frame, "#ffffff14", x, y, width, height);
    }
    if (!shown.has("regions")) continue;
    if (isOrphan) hatch(frame, `${BAD}50`, x, y, width, height);
    const flash = Math.max(0, 1 - (nowMs - (cluster.movedAtMs.get(region.id) ?? -Infinity)) / TAKEOVER_MS);
    [pen.fillStyle, pen.strokeStyle] = [colour, colour];
    pen.globalAlpha = (isOrphan ? 0.14 : isClose ? 0 : 0.11) + 0.35 * flash;
    if (isOrphan || !isClose || flash > 0) pen.fillRect(x, y, width, height);
    for (const [alpha, band] of isClose ? [[0.07, 26], [0.12, 11], [0.9, 2]] : [[0.75, 1.5]]) {
      [pen.globalAlpha, pen.lineWidth] = [alpha, band];
      pen.strokeRect(x + band / 2 + 0.5, y + band / 2 + 0.5, width - band - 1, height - band - 1);
    }
    pen.globalAlpha = 1;
    nameRegion(frame, region, colour, isOrphan ? "no node" : region.node);
  }
}

/**
 * Its rectangle, cut off a little outside the screen.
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
function nameRegion(frame, region, colour, node) {
  const [{ pen, camera }, [x, y, width, height]] = [frame, onScreen(frame, region)];
  if (camera.pixelsPerM < CLOSE_PIXELS_PER_M) {
    if (width < 60 || height < 44) return;
    label(pen, colour, node, x + 8, y + 14, 12, "left");
    const state = { skipped: "idle", awake: "" }[region.state] ?? region.state;
    const lines = width < 130 ? [state || counted(region.npcs, "NPC")] : [counted(region.npcs, "NPC"), state];
    return label(pen, `${INK}cc`, lines.filter(Boolean).join(" · "), x + 8, y + 29, 10.5, "left");
  }
  const text = `region ${region.id} · ${node}`;
  const alongX = Math.max(x + 90, Math.min(x + width - 90, Math.max(200, camera.width * 0.36)));
  const alongY = Math.max(y + 60, Math.min(y + height - 60, camera.height * 0.17));
  if (width < 180 || height < 40) return;
  if (x > 0) label(pen, colour, text, x + 12, alongY, 12, "left");
  else if (x + width < camera.width) label(pen, colour, text, x + width - 12, alongY, 12, "right");
  else if (y > 0) label(pen, colour, text, alongX, y + 16, 12);
  else if (y + height < camera.height) label(pen, colour, text, alongX, y + height - 15, 12);
}

/** @type {(frame: Frame, colour: string, x: number, y: number, width: number, height: number) => void} */
function hatch({ pen }, colour, x, y, width, height) {
  [pen.strokeStyle, pen.lineWidth] = [colour, 1.5];
  pen.beginPath();
  for (let along = HATCH_GAP_PX / 2; along < width + height; along += HATCH_GAP_PX) {
    pen.moveTo(x + Math.min(along, width), y + Math.max(0, along - width));
    pen.lineTo(x + Math.max(0, along - height), y + Math.min(along, height));
  }
  pen.stroke();
}

/** @type {(frame: Frame, cluster: Cluster) => void} */
export function drawQuadtrees({ pen, camera }, cluster) {
  [pen.strokeStyle, pen.lineWidth] = ["#ffffff48", 1];
  pen.beginPath();
  for (const cells of cluster.cells) {
    for (let n = 0; n < cells.length; n += 4) {
      pen.rect(...camera.rectangle([cells[n], cells[n + 1], cells[n + 2], cells[n + 3]]));
    }
  }
  pen.stroke();
}

/** @type {(frame: Frame, cluster: Cluster) => void} */
export function drawHandoffs({ pen, camera, cast, nowMs }, cluster) {
  for (const crossing of cluster.crossings.values()) {
    const [from, to] = [cluster.regions.get(crossing.from), cluster.regions.get(crossing.to)];
    const age = Math.max(0, nowMs - crossing.atMs) / CROSSING_MS;
    if (age >= 1 || !from || !to || to.space !== cast.client.view.space?.id) continue;
    const [{ x, y }, colour] = [camera.toScreen(crossing), cluster.colourOf(to.node)];
    const radius = Math.max(12, Math.min(56, camera.pixelsPerM * 3)) * (1.2 - (1 - age) ** 3);
    pen.globalAlpha = Math.min(1, 2 * (1 - age));
    ring(pen, cluster.colourOf(from.node), 1.5, x, y, radius * 0.6);
    ring(pen, colour, 2.5, x, y, radius);
    if (camera.pixelsPerM >= CLOSE_PIXELS_PER_M) {
      label(pen, colour, `handed to region ${to.id}`, x, y - radius - 10);
    }
  }
  pen.globalAlpha = 1;
}

/**
 * Dims all that is outside the client's view, of which it is told nothing.
 * @param {Frame} frame
 */
export function drawViewEdge({ pen, camera, cast }) {
  const [at, viewM] = [cast.hero?.at, cast.client.welcome?.viewM ?? 0];
  if (!at) return;
  const [x, y, width, height] = camera.rectangle([at.x - viewM, at.y - viewM, at.x + viewM, at.y + viewM]);
  if (x < 0 && y < 0 && x + width > camera.width && y + height > camera.height) return;
  pen.beginPath();
  pen.rect(0, 0, camera.width, camera.height);
  pen.rect(x, y, width, height);
  pen.fillStyle = "#0b131834";
  pen.fill("evenodd");
  [pen.strokeStyle, pen.lineWidth] = ["#ffffff90", 1];
  pen.setLineDash([4, 5]);
  pen.strokeRect(x, y, width, height);
  pen.setLineDash([]);
  if (width > 110) {
    label(pen, INK, `in view: ${counted(cast.client.view.npcs.size, "NPC")}`, x + width / 2, y + height + 12);
  }
}

/**
 * Marks each entity as a packet brings news of it. Those that walk straight or stand cost nothing.
 * @param {Frame} frame
 */
export function drawNews({ pen, camera, cast, nowMs }) {
  for (const [actor, { what, atMs }] of cast.news) {
    const [age, { x, y }] = [Math.max(0, nowMs - atMs) / NEWS_MS, camera.toScreen(actor.at)];
    if (age >= 1) continue;
    const half = Math.max(4, camera.pixelsPerM * 1.3) + 4 * age;
    [pen.globalAlpha, pen.strokeStyle, pen.lineWidth] = [1 - age, what === "entered" ? GOOD : "#ffffff", 1.5];
    pen.strokeRect(x - half, y - half, 2 * half, 2 * half);
  }
  pen.globalAlpha = 1;
}

/** @type {(frame: Frame, actor: Actor, explanation: Explanation) => void} */
export function drawMind({ pen, camera, cast, nowMs }, actor, { path, threats }) {
  if (actor.health === 0) return;
  const from = camera.toScreen(actor.at);
  threats.forEach(({ id, is_player }, n) => {
    const foe = cast.find(BigInt(id), is_player);
    const to = foe && camera.toScreen(foe.at);
    if (to) line(pen, n === 0 ? `${BAD}cc` : `${BAD}55`, n === 0 ? 2.5 : 1.5, [from.x, from.y, to.x, to.y]);
  });
  // The answer is a moment old, so the corners that it has passed since are left out.
  const { to } = actor.entity.segment;
  const next = path.findIndex(({ x, y }, n) => n > 0 && Math.hypot(x - to.x, y - to.y) < 0.5);
  const corners = path.slice(Math.max(1, next)).map((corner) => camera.toScreen(corner));
  [pen.strokeStyle, pen.lineWidth, pen.lineDashOffset] = ["#ffffffcc", 2, -nowMs / 40];
  pen.setLineDash([2, 7]);
  trace(pen, [from, ...corners].flatMap(({ x, y }) => [x, y]));
  pen.stroke();
  pen.setLineDash([]);
  pen.lineDashOffset = 0;
  corners.forEach(({ x, y }, n) => disc(pen, "#ffffff", x, y, n === corners.length - 1 ? 4 : 2.5));
}
