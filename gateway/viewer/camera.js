// The camera: panning, zooming, and conversion between world and screen positions.

/** @import { Box } from "./gateway.js" */

/** @typedef {{ x: number, y: number }} Point */

const MAX_PIXELS_PER_M = 64;
/** The screen's diagonal initially spans this many metres, unless sprites would be too small to read. */
const FIRST_DIAGONAL_M = 104;
const MIN_FIRST_PIXELS_PER_M = 13;
const [PAN_MS, ZOOM_MS] = [110, 130];

/**
 * The fraction of the way to move towards a target in one frame, so that easing is the same at any frame rate.
 * @param {number} elapsedMs
 * @param {number} overMs
 */
export function easing(elapsedMs, overMs) {
  return 1 - Math.exp(-elapsedMs / overMs);
}

/**
 * @param {Point} a
 * @param {Point} b
 */
export function distance(a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

/** Turns metres into CSS pixels. `y` runs down the screen, as a map's rows do. */
export class Camera {
  /** @type {Point} */
  centre = { x: 0, y: 0 };
  pixelsPerM = 0;
  width = 1;
  height = 1;
  showsAll = false;
  /** The zoom factor, relative to the initial zoom. */
  #zoom = 1;
  #leastZoom = 0;

  /** @param {number} factor */
  zoomBy(factor) {
    if (this.showsAll) [this.showsAll, this.#zoom] = [false, this.#leastZoom];
    this.#zoom = Math.max(
      this.#leastZoom,
      Math.min(MAX_PIXELS_PER_M / this.#firstPixelsPerM, this.#zoom * factor),
    );
  }

  get #firstPixelsPerM() {
    return Math.max(MIN_FIRST_PIXELS_PER_M, Math.hypot(this.width, this.height) / FIRST_DIAGONAL_M);
  }

  /**
   * Keeps `focus` in the middle of the screen, or centres the map along an axis on which the map fits.
   * @param {Point} focus
   * @param {{ min: Point, size: Point }} map
   * @param {number} elapsedMs
   */
  follow(focus, { min, size }, elapsedMs) {
    const [first, isNew] = [this.#firstPixelsPerM, this.pixelsPerM === 0];
    this.#leastZoom = Math.min(1, 0.92 * Math.min(this.width / size.x, this.height / size.y) / first);
    const wanted = first * (this.showsAll ? this.#leastZoom : Math.max(this.#leastZoom, this.#zoom));
    const isThere = isNew || Math.abs(wanted / this.pixelsPerM - 1) < 0.001;
    this.pixelsPerM = isThere
      ? wanted
      : this.pixelsPerM * (wanted / this.pixelsPerM) ** easing(elapsedMs, ZOOM_MS);
    for (const [axis, pixels] of /** @type {const} */ ([["x", this.width], ["y", this.height]])) {
      const [middle, shown] = [min[axis] + size[axis] / 2, pixels / this.pixelsPerM / size[axis]];
      const target = focus[axis] + (middle - focus[axis]) * Math.max(0, Math.min(1, shown * 2 - 1));
      const isFar = Math.abs(target - this.centre[axis]) * this.pixelsPerM > pixels;
      this.centre[axis] += (target - this.centre[axis]) * (isNew || isFar ? 1 : easing(elapsedMs, PAN_MS));
    }
  }

  /**
   * Shows the whole of a map, as large as it will go.
   * @param {Point} size
   */
  fit(size) {
    this.centre = { x: size.x / 2, y: size.y / 2 };
    this.pixelsPerM = Math.min(this.width / size.x, this.height / size.y);
  }

  /** @param {Point} point */
  toScreen({ x, y }) {
    const { centre, pixelsPerM } = this;
    return {
      x: (x - centre.x) * pixelsPerM + this.width / 2,
      y: (y - centre.y) * pixelsPerM + this.height / 2,
    };
  }

  /** @param {Point} point */
  toWorld({ x, y }) {
    const { centre, pixelsPerM } = this;
    return {
      x: (x - this.width / 2) / pixelsPerM + centre.x,
      y: (y - this.height / 2) / pixelsPerM + centre.y,
    };
  }

  /**
   * @param {Box} box
   * @returns {[x: number, y: number, width: number, height: number]}
   */
  rectangle([minX, minY, maxX, maxY]) {
    const { x, y } = this.toScreen({ x: minX, y: minY });
    return [x, y, (maxX - minX) * this.pixelsPerM, (maxY - minY) * this.pixelsPerM];
  }

  /** @returns {Box} The part of the world that is on the screen. */
  get box() {
    const [min, max] = [this.toWorld({ x: 0, y: 0 }), this.toWorld({ x: this.width, y: this.height })];
    return [min.x, min.y, max.x, max.y];
  }

  /** @param {Box} box */
  sees([minX, minY, maxX, maxY]) {
    const [left, top, right, bottom] = this.box;
    return minX < right && maxX > left && minY < bottom && maxY > top;
  }
}
