// The obstacles that the referee has reported, with the times of their hits and falls.

/**
 * An obstacle in an `obstacles` message, in Throng's own coordinates. A circle has `radius`, and a box has `size`.
 * @typedef {object} ObstacleReport
 * @property {string} id
 * @property {number} x
 * @property {number} y
 * @property {number} [radius]
 * @property {[number, number]} [size]
 * @property {number} turn In radians, from the x axis towards the y axis.
 * @property {boolean} blocks_sight
 * @property {number | null} health `null` if nothing can break the obstacle.
 * @property {number | null} full_health
 */

/** @typedef {ObstacleReport & { placedAtMs: number, hitAtMs: number }} Obstacle */

/**
 * @typedef {object} ObstaclesMessage
 * @property {number} space
 * @property {boolean} clear Forget the space's obstacles first.
 * @property {ObstacleReport[]} set
 * @property {string[]} removed
 * @property {string[]} hit
 * @property {string[]} fell
 */

/** How long the rubble of a fallen obstacle lies. */
export const RUBBLE_MS = 20_000;
const MAX_RUBBLE = 200;

export class Obstacles {
  /** @type {Map<number, Map<string, Obstacle>>} By space, and then by id. */
  #standing = new Map();
  /** @type {{ space: number, obstacle: Obstacle, atMs: number }[]} The latest falls, oldest first. */
  fallen = [];
  /** @type {Obstacle[]} The latest obstacles to go. A fall may be reported after its obstacle's removal. */
  #removed = [];

  /** @param {number | undefined} space */
  of(space) {
    return [...this.#standing.get(space ?? -1)?.values() ?? []];
  }

  /**
   * @param {ObstaclesMessage} message
   * @param {number} nowMs
   */
  handleMessage({ space, clear, set, removed, hit, fell }, nowMs) {
    const standing = (clear ? null : this.#standing.get(space)) ?? new Map();
    this.#standing.set(space, standing);
    for (const report of set) {
      const { placedAtMs = clear ? -Infinity : nowMs, hitAtMs = -Infinity } = standing.get(report.id) ?? {};
      standing.set(report.id, { ...report, placedAtMs, hitAtMs });
    }
    for (const id of hit.filter((id) => standing.has(id))) standing.get(id).hitAtMs = nowMs;
    this.#removed = [...this.#removed, ...removed.flatMap((id) => standing.get(id) ?? [])].slice(-MAX_RUBBLE);
    const fallen = fell.flatMap((id) =>
      standing.get(id) ?? this.#removed.findLast((it) => it.id === id) ?? []
    )
      .map((obstacle) => ({ space, obstacle, atMs: nowMs }));
    this.fallen = [...this.fallen, ...fallen].slice(-MAX_RUBBLE);
    for (const id of removed) standing.delete(id);
  }
}
