// The path along which one entity is drawn.

/** @import { Point } from "./snapshot.js" */

const MAX_ENTRIES = 8;
const BLEND_S = 0.4;
/** A segment starts on the grid, so the server's own position hops by up to this at each turn. */
const ROUNDING_M = 1 / 16;
/** A gap is a teleport if it is wider than this plus what the entity could have walked unseen. */
const TELEPORT_M = 2;
/** Even a segment that is on time may follow others that were never seen. */
const UNSEEN_S = 1;
/** A node that takes over a region rewinds it by no more. */
const MAX_REWIND_S = 2;
const NO_ERROR = Object.freeze({ x: 0, y: 0, z: 0 });

/**
 * From the tick `start`, a straight walk at `speed` metres a second. Then it stands.
 * @typedef {{ from: Point, to: Point, start: number, speed: number }} Segment
 */

/**
 * A segment takes over at its start or, if that has been drawn already, at the render time. So what has been
 * drawn never changes, and the position is a plain function of time with no state to step each frame.
 */
export class Track {
  /**
   * Never empty, and in order. `error` leads from the segment to where the entity is drawn as it takes over.
   * @type {{ segment: Segment, takesOver: number, error: Point }[]}
   */
  #entries;
  #tickRate;

  /**
   * @param {Segment} segment
   * @param {number} tickRate
   */
  constructor(segment, tickRate) {
    this.#entries = [{ segment, takesOver: 0, error: NO_ERROR }];
    this.#tickRate = tickRate;
  }

  get latest() {
    return this.#entries[this.#entries.length - 1].segment;
  }

  /** @param {number} time */
  positionAt(time) {
    const { segment, takesOver, error } = this.#entries[this.#indexAt(time)];
    const left = clamp(1 - (time - takesOver) / (BLEND_S * this.#tickRate));
    const { x, y, z } = this.#along(segment, time);
    return { x: x + error.x * left, y: y + error.y * left, z: z + error.z * left };
  }

  /**
   * Returns whether the entity jumps to the segment.
   * @param {Segment} segment
   * @param {number} renderTime
   * @param {boolean} snaps
   */
  push(segment, renderTime, snaps) {
    const takesOver = Math.max(segment.start, renderTime);
    const lateS = Math.min((takesOver - segment.start) / this.#tickRate, MAX_REWIND_S);
    const teleportM = TELEPORT_M + (segment.speed + this.latest.speed) * (UNSEEN_S + lateS);
    this.#entries = this.#entries.slice(this.#indexAt(renderTime), this.#indexAt(takesOver) + 1).slice(
      0,
      MAX_ENTRIES - 1,
    );

    const [drawn, truth] = [this.positionAt(takesOver), this.#along(segment, takesOver)];
    const gap = { x: drawn.x - truth.x, y: drawn.y - truth.y, z: drawn.z - truth.z };
    const gapM = Math.hypot(gap.x, gap.y, gap.z);
    const jumps = snaps || gapM > teleportM;
    this.#entries.push({ segment, takesOver, error: jumps || gapM < ROUNDING_M ? NO_ERROR : gap });
    return jumps;
  }

  /** @param {number} time */
  #indexAt(time) {
    let index = this.#entries.length - 1;
    while (index > 0 && this.#entries[index].takesOver > time) index--;
    return index;
  }

  /**
   * @param {Segment} segment
   * @param {number} time
   */
  #along({ from, to, start, speed }, time) {
    const [x, y, z] = [to.x - from.x, to.y - from.y, to.z - from.z];
    const lengthM = Math.sqrt(x * x + y * y);
    const progress = lengthM === 0 ? 0 : clamp((time - start) * speed / this.#tickRate / lengthM);
    return { x: from.x + x * progress, y: from.y + y * progress, z: from.z + z * progress };
  }
}

/** @param {number} share */
function clamp(share) {
  return Math.max(0, Math.min(1, share));
}
