// The last minute of the cluster's tick time, degradation and bandwidth.

import { HISTORY_MS } from "../cluster.js";
import { byId, rate, setText, surface } from "../dom.js";

/** @import { Cluster, Node, Sample } from "../cluster.js" */

const TOP_LEVEL = 3;
/** The shortest time span of a chart, used while the page has little history. */
const MIN_SPAN_MS = 10_000;

/** @typedef {{ colour: string, points: { atMs: number, value: number }[] }} Line */

/** @param {Cluster} cluster */
export function drawCharts(cluster) {
  const latest = cluster.history.at(-1);
  if (!latest) return;
  const names = new Set(cluster.history.flatMap(({ nodes }) => nodes.map(({ name }) => name)));
  /** @param {(node: Node) => number} measure */
  const byNode = (measure) =>
    [...names].map((name) => ({
      colour: cluster.colourOf(name),
      points: cluster.history.flatMap(({ atMs, nodes }) =>
        nodes.filter((node) => node.name === name).map((node) => ({ atMs, value: measure(node) }))
      ),
    }));
  const bytes = cluster.history.slice(1).map(({ atMs, bytesPerSecond }) => ({ atMs, value: bytesPerSecond }));
  const spanMs = Math.min(HISTORY_MS, Math.max(MIN_SPAN_MS, latest.atMs - cluster.history[0].atMs));

  plot("tick-chart", byNode((node) => node.tick_us), 100, latest, spanMs);
  plot("level-chart", byNode((node) => node.degradation_level), TOP_LEVEL, latest, spanMs);
  plot("bytes-chart", [{ colour: "#6fe3b0", points: bytes }], 1000, latest, spanMs);

  const level = Math.max(0, ...latest.nodes.map((node) => node.degradation_level));
  setText(
    byId("tick-now"),
    `${(Math.max(0, ...latest.nodes.map((node) => node.tick_us)) / 1000).toFixed(2)} ms`,
  );
  setText(byId("level-now"), `level ${level} of ${TOP_LEVEL}`);
  setText(byId("bytes-now"), rate(latest.bytesPerSecond));
}

/**
 * @param {string} id
 * @param {Line[]} lines
 * @param {number} leastTop The chart runs from 0 to this, or to the highest value.
 * @param {Sample} latest
 * @param {number} spanMs
 */
function plot(id, lines, leastTop, latest, spanMs) {
  const { ctx, width, height } = surface(byId(id));
  const top = lines.flatMap((line) => line.points).reduce(
    (most, { value }) => Math.max(most, value),
    leastTop,
  );
  ctx.clearRect(0, 0, width, height);
  ctx.fillStyle = "#ffffff08";
  ctx.fillRect(0, 0, width, height);
  for (const { colour, points } of lines.filter((line) => line.points.length > 1)) {
    const xs = points.map(({ atMs }) => width * (1 - (latest.atMs - atMs) / spanMs));
    ctx.beginPath();
    points.forEach(({ value }, n) => ctx.lineTo(xs[n], height - 2 - (height - 6) * value / top));
    [ctx.strokeStyle, ctx.fillStyle, ctx.lineWidth] = [colour, `${colour}1c`, 1.5];
    ctx.stroke();
    ctx.lineTo(xs[xs.length - 1], height);
    ctx.lineTo(xs[0], height);
    ctx.fill();
  }
}
