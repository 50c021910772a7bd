// The client's estimate of world time.

/** @import { Welcome } from "./messages.js" */

const MAX_SAMPLES = 8;
/** Clocks drift by less than this over the life of a sample. */
const DRIFT_MS = 5;
/** An estimate farther behind than this jumps. One that is ahead can only slow down. */
const STEP_MS = 1000;
/** An error too large for the slowest slew is closed in this time. */
const SLEW_MS = 2000;
/** Fractions of elapsed time. Their sum must be under 1, or render time could run backwards. */
const [MIN_SLEW, MAX_SLEW] = [0.05, 0.5];
/** Covers scheduling on both sides, which few pings see. */
const DELAY_MARGIN_MS = 10;
const MAX_LATENCY_MS = 1000;

/** A duration that moves towards its target at a fixed fraction of the time that passes. */
class Slew {
  #sinceMs = 0;
  #fraction = 0;
  #fromMs;
  #toMs;

  /** @param {number} valueMs */
  constructor(valueMs) {
    this.#fromMs = this.#toMs = valueMs;
  }

  /**
   * @param {number} nowMs
   * @param {number} toMs
   * @param {number} fraction
   */
  setTarget(nowMs, toMs, fraction) {
    [this.#fromMs, this.#sinceMs, this.#toMs, this.#fraction] = [this.at(nowMs), nowMs, toMs, fraction];
  }

  /** @param {number} nowMs */
  at(nowMs) {
    const reachMs = Math.max(0, nowMs - this.#sinceMs) * this.#fraction;
    return Math.max(this.#fromMs - reachMs, Math.min(this.#fromMs + reachMs, this.#toMs));
  }
}

export class Clock {
  /** @type {{ roundTripMs: number, offsetMs: number }[]} */
  #samples = [];
  #tickMs;
  /** The longest that a change waits at the gateway for a snapshot, with a margin. */
  #batchingMs;
  /** World time less local time. */
  #offset;
  /** World time less render time. */
  #delay;
  /** @type {number | null} The median of recent pings. */
  roundTripMs = null;

  /**
   * Starts one trip behind the truth, so that the first correction is forwards.
   * @param {number} nowMs
   * @param {Welcome} welcome
   */
  constructor(nowMs, { tickRate, sendEvery, worldUs }) {
    this.#tickMs = 1000 / tickRate;
    this.#batchingMs = this.#tickMs * (sendEvery + 0.5) + DELAY_MARGIN_MS;
    this.#offset = new Slew(worldUs / 1000 - nowMs);
    this.#delay = new Slew(this.#batchingMs);
  }

  /**
   * @param {number} nowMs
   * @param {number} sentMs
   * @param {number} worldMs
   */
  handlePong(nowMs, sentMs, worldMs) {
    const roundTripMs = nowMs - sentMs;
    if (roundTripMs < 0) return;
    const offsetMs = worldMs + roundTripMs / 2 - nowMs;
    // A sample is right to within half its round trip. One that the newest contradicts predates a jump of
    // either clock, such as a laptop's sleep.
    const agreeing = this.#samples.filter((old) =>
      Math.abs(old.offsetMs - offsetMs) <= (old.roundTripMs + roundTripMs) / 2 + DRIFT_MS
    );
    this.#samples = [{ roundTripMs, offsetMs }, ...agreeing].slice(0, MAX_SAMPLES);

    const sorted = this.#samples.toSorted((a, b) => a.roundTripMs - b.roundTripMs);
    const [best, median, slow] = [0, 0.5, 0.75].map((fraction) =>
      sorted[Math.floor(sorted.length * fraction)]
    );
    const errorMs = best.offsetMs - this.#offset.at(nowMs);
    if (errorMs > STEP_MS) this.#offset = new Slew(best.offsetMs);
    else {this.#offset.setTarget(
        nowMs,
        best.offsetMs,
        Math.max(MIN_SLEW, Math.min(MAX_SLEW, Math.abs(errorMs) / SLEW_MS)),
      );}
    // All of the jitter may be on the way here.
    const latencyMs = Math.min(slow.roundTripMs - best.roundTripMs / 2, MAX_LATENCY_MS);
    this.#delay.setTarget(nowMs, this.#batchingMs + latencyMs, MIN_SLEW);
    this.roundTripMs = median.roundTripMs;
  }

  /** @param {number} nowMs */
  worldTime(nowMs) {
    return Math.max(0, nowMs + this.#offset.at(nowMs)) / this.#tickMs;
  }

  /** @param {number} nowMs */
  renderDelayMs(nowMs) {
    return this.#delay.at(nowMs);
  }

  /** @param {number} nowMs */
  renderTime(nowMs) {
    return Math.max(0, this.worldTime(nowMs) - this.renderDelayMs(nowMs) / this.#tickMs);
  }
}
