// The cluster's state, polled from the admin routes.

import { counted } from "./dom.js";

/** @import { Camera } from "./camera.js" */
/** @import { Box, Gateway } from "./gateway.js" */

export const HISTORY_MS = 60_000;
export const CROSSING_MS = 2200;
/** Inspecting a region costs one query to its node. */
const MAX_INSPECTED_REGIONS = 16;
const NODE_COLOURS = ["#5cc8ff", "#ffa45c", "#c79bff", "#ff8fc0", "#e6e66a", "#5ce8d5", "#8fa2ff", "#e0b894"];

/** @typedef {{ name: string, regions: number, npcs: number, degradation_level: number, tick_us: number }} Node */
/** @typedef {{ id: number, space: number, box: Box, node: string, state: string, npcs: number }} Region */
/** @typedef {{ group: string, from: number, to: number, x: number, y: number, tick: number }} Crossing */

/**
 * @typedef {object} Status
 * @property {number} npcs
 * @property {number} client_count
 * @property {number} sent_bytes
 * @property {{ id: string, name: string }[]} clients
 * @property {Node[]} nodes
 * @property {Region[]} regions
 * @property {Crossing[]} crossings
 */

/** @typedef {{ atMs: number, nodes: Node[], sentBytes: number, bytesPerSecond: number }} Sample */

export class Cluster {
  /** @type {Status | null} */
  status = null;
  /** Why the status is out of date, or empty if it is current. */
  errorText = "";
  /** @type {Map<number, Region>} */
  regions = new Map();
  /** @type {Sample[]} */
  history = [];
  /** @type {Map<string, Crossing & { atMs: number }>} */
  crossings = new Map();
  /** @type {number[][]} For each inspected region, four numbers for each quadtree cell. */
  cells = [];
  /** @type {Map<number, number>} When each region last moved to another node. */
  movedAtMs = new Map();
  /** @type {Map<string, { atMs: number, regions: number[] }>} Nodes killed from this page, until they are replaced. */
  killed = new Map();
  /** @type {Map<string, string>} */
  #colours = new Map();
  #gateway;
  #notify;

  /**
   * @param {Gateway} gateway
   * @param {(text: string, isBad?: boolean) => void} notify
   */
  constructor(gateway, notify) {
    this.#gateway = gateway;
    this.#notify = notify;
  }

  /** @param {string} node */
  colourOf(node) {
    return this.#colours.get(node) ?? "#9db0b2";
  }

  /**
   * Whether a region has no live node. The page knows of a node that it killed before the coordinator does.
   * @param {Region} region
   */
  isOrphan({ node }) {
    return node === "" || this.killed.has(node);
  }

  /** @param {number | undefined} space */
  regionsOf(space) {
    return this.status?.regions.filter((region) => region.space === space) ?? [];
  }

  async refresh() {
    /** @type {Status & { unavailable?: string }} */
    const status = await this.#gateway.poll("admin/status");
    this.errorText = status.unavailable ?? "";
    if (this.errorText) return;
    const nowMs = performance.now();
    for (const { id, node } of status.regions) {
      if (node && (this.regions.get(id)?.node ?? node) !== node) this.movedAtMs.set(id, nowMs);
    }
    [this.status, this.regions] = [status, new Map(status.regions.map((region) => [region.id, region]))];
    this.movedAtMs.forEach((_, id) => this.regions.has(id) || this.movedAtMs.delete(id));
    this.#colourNodes(status.nodes);
    this.#record(status, nowMs);
    this.#recordCrossings(status.crossings, nowMs);
    this.#reportTakeovers(nowMs);
  }

  /**
   * @param {Camera} camera
   * @param {number | undefined} space
   */
  async inspect(camera, space) {
    const shown = this.regionsOf(space).filter(({ box, state }) => state === "awake" && camera.sees(box));
    const cells = [];
    for (const { id } of shown.slice(0, MAX_INSPECTED_REGIONS)) {
      cells.push((await this.#gateway.poll(`admin/regions/${id}/cells`)).cells ?? []);
    }
    this.cells = cells;
  }

  addNode() {
    return this.#gateway.request("admin/nodes", "POST").then(
      ({ node }) => this.#notify(`${node} has started, and will take a share of the regions`),
      (error) => this.#notify(error.message, true),
    );
  }

  /** @param {string} name */
  killNode(name) {
    const regions = [...this.regions.values()].filter(({ node }) => node === name).map(({ id }) => id);
    return this.#gateway.request(`admin/nodes/${encodeURIComponent(name)}`, "DELETE").then(() => {
      this.killed.set(name, { atMs: performance.now(), regions });
      const isLast = this.status?.nodes.every((node) => this.killed.has(node.name));
      const advice = isLast ? ". Add a node to bring the NPCs back" : "";
      this.#notify(`${name} was killed while it held ${counted(regions.length, "region")}${advice}`, true);
    }, (error) => this.#notify(error.message, true));
  }

  /**
   * Assigns colours. A node keeps its colour, and a new node takes the colour that has been unused longest.
   * @param {Node[]} nodes
   */
  #colourNodes(nodes) {
    for (const { name } of nodes.filter(({ name }) => !this.#colours.has(name))) {
      const inUse = nodes.map((node) => this.#colours.get(node.name));
      const candidates = NODE_COLOURS.map((_, n) =>
        NODE_COLOURS[(this.#colours.size + n) % NODE_COLOURS.length]
      );
      this.#colours.set(name, candidates.find((colour) => !inUse.includes(colour)) ?? candidates[0]);
    }
  }

  /**
   * @param {Status} status
   * @param {number} atMs
   */
  #record({ nodes, sent_bytes }, atMs) {
    const earlier = this.history.findLast((sample) => atMs - sample.atMs >= 1000) ?? this.history[0];
    const bytesPerSecond = earlier
      ? Math.max(0, sent_bytes - earlier.sentBytes) * 1000 / (atMs - earlier.atMs)
      : 0;
    this.history = this.history.filter((sample) => atMs - sample.atMs < HISTORY_MS);
    this.history.push({ atMs, nodes, sentBytes: sent_bytes, bytesPerSecond });
  }

  /**
   * Records handoffs. The status lists each handoff for two seconds, and its animation starts when it is first
   * seen.
   * @param {Crossing[]} crossings
   * @param {number} atMs
   */
  #recordCrossings(crossings, atMs) {
    this.crossings.forEach((it, key) => atMs - it.atMs > 3 * CROSSING_MS && this.crossings.delete(key));
    for (const crossing of crossings) {
      const key = `${crossing.group} ${crossing.tick}`;
      if (!this.crossings.has(key)) this.crossings.set(key, { ...crossing, atMs });
    }
  }

  /** @param {number} nowMs */
  #reportTakeovers(nowMs) {
    for (const [name, { atMs, regions }] of this.killed) {
      const isListed = this.status?.nodes.some((node) => node.name === name);
      if (isListed || regions.flatMap((id) => this.regions.get(id) ?? []).some((it) => this.isOrphan(it))) {
        continue;
      }
      this.killed.delete(name);
      if (regions.length === 0) continue;
      this.#notify(
        `Failover: ${counted(regions.length, "region")} running again after ${
          ((nowMs - atMs) / 1000).toFixed(1)
        } s`,
      );
    }
  }
}
