// The facing with which one entity is drawn. Angles are radians from the x axis towards the y axis.

const MAX_TURNS = 8;
export const TAU = 2 * Math.PI;

/** Like a `Track`, a plain function of time that never changes what has been drawn. */
export class Turns {
  /** @type {{ start: number, from: number, to: number, perTick: number }[]} Never empty, and in order. */
  #turns;

  /** @param {number} facing */
  constructor(facing) {
    this.#turns = [{ start: 0, from: facing, to: facing, perTick: 0 }];
  }

  get latest() {
    return this.#turns[this.#turns.length - 1].to;
  }

  /**
   * From -π to π.
   * @param {number} time
   */
  facingAt(time) {
    const { start, from, to, perTick } = this.#turns[this.#indexAt(time)];
    const reach = Math.max(0, time - start) * perTick;
    return wrapped(from + Math.max(-reach, Math.min(reach, wrapped(to - from))));
  }

  /**
   * @param {number} to
   * @param {number} since When the server began to face that way.
   * @param {number} renderTime
   * @param {number | null} perTick The turn rate, or `null` to snap.
   */
  push(to, since, renderTime, perTick) {
    const start = Math.max(since, renderTime);
    this.#turns = this.#turns.slice(this.#indexAt(renderTime), this.#indexAt(start) + 1).slice(
      0,
      MAX_TURNS - 1,
    );
    this.#turns.push({
      start,
      from: perTick === null ? to : this.facingAt(start),
      to,
      perTick: perTick ?? 0,
    });
  }

  /** @param {number} time */
  #indexAt(time) {
    return Math.max(0, this.#turns.findLastIndex(({ start }) => start <= time));
  }
}

/** @param {number} angle */
function wrapped(angle) {
  return angle - TAU * Math.round(angle / TAU);
}
