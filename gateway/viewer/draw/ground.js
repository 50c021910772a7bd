// Draws a map from tiles that are painted once, at the detail that the zoom needs.

import { label, line } from "./primitives.js";
import { groundColourOf } from "./ground_colour.js";
import { paintTile, TILE_PX } from "./tile.js";

/** @import { Door, GameMap } from "../map.js" */
/** @import { Context2D, Frame } from "./primitives.js" */

/** The size of the tile cache: about 100 MB, and twice what the largest screen shows. */
const MAX_TILES = 400;
/**
 * Painting tiles gets this fraction of each frame's time. Coarser tiles replace the tiles that are not painted yet.
 */
const PAINTING_FRACTION = 0.4;
const FINEST_TILE_M = 4;
/** Areas are labelled only when zoomed out, where the labels do not get in the way. */
const NAMES_BELOW_PIXELS_PER_M = 5;

export class Ground {
  /** @type {Map<string, OffscreenCanvas>} The tile cache, least recently used first. */
  #tiles = new Map();
  #groundColour;

  /** @param {GameMap} gameMap */
  constructor(gameMap) {
    this.gameMap = gameMap;
    this.#groundColour = groundColourOf(gameMap);
    this.wholeM = 2 ** Math.ceil(Math.log2(Math.max(gameMap.size.x, gameMap.size.y)));
    /** One tile that holds the whole map. */
    this.whole = paintTile(gameMap, this.#groundColour, 0, 0, this.wholeM);
  }

  /**
   * @param {Frame} frame
   * @param {number} elapsedMs The time since the last frame.
   */
  draw(frame, elapsedMs) {
    const { ctx, camera, ratio } = frame;
    const { size } = this.gameMap;
    const most = Math.sqrt(camera.width * camera.height / (MAX_TILES / 3));
    const wantedM = 2 ** Math.ceil(Math.log2(Math.max(TILE_PX / ratio * 0.6, most) / camera.pixelsPerM));
    const sideM = Math.min(this.wholeM, Math.max(FINEST_TILE_M, wantedM));
    const [minX, minY, maxX, maxY] = camera.box;
    const deadlineMs = performance.now() + elapsedMs * PAINTING_FRACTION;
    ctx.save();
    ctx.beginPath();
    ctx.rect(...camera.rectangle([0, 0, size.x, size.y]));
    ctx.clip();
    for (let y = Math.max(0, Math.floor(minY / sideM)) * sideM; y < Math.min(maxY, size.y); y += sideM) {
      for (let x = Math.max(0, Math.floor(minX / sideM)) * sideM; x < Math.min(maxX, size.x); x += sideM) {
        // Round to whole pixels, or seams would show between tiles.
        const [from, to] = [camera.toScreen({ x, y }), camera.toScreen({ x: x + sideM, y: y + sideM })];
        const [left, top, right, bottom] = [from.x, from.y, to.x, to.y].map((at) =>
          Math.round(at * ratio) / ratio
        );
        const { tile, tileM } = this.#bestTile(x, y, sideM, performance.now() < deadlineMs);
        const [partX, partY, part] = [x % tileM, y % tileM, sideM].map((metres) => metres / tileM * TILE_PX);
        ctx.drawImage(tile, partX, partY, part, part, left, top, right - left, bottom - top);
      }
    }
    ctx.restore();
    this.gameMap.doors.forEach((door) => drawDoor(frame, door));
  }

  /** @type {(ctx: Context2D, rectangle: [number, number, number, number]) => void} */
  drawWhole(ctx, rectangle) {
    const [{ size }, perM] = [this.gameMap, TILE_PX / this.wholeM];
    ctx.drawImage(this.whole, 0, 0, size.x * perM, size.y * perM, ...rectangle);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} sideM
   * @param {boolean} mayPaint
   */
  #bestTile(x, y, sideM, mayPaint) {
    for (let tileM = sideM; tileM < this.wholeM; tileM *= 2) {
      const key = `${tileM} ${x - x % tileM} ${y - y % tileM}`;
      const tile = this.#tiles.get(key) ??
        (mayPaint && paintTile(this.gameMap, this.#groundColour, x, y, sideM));
      if (!tile) continue;
      this.#tiles.delete(key);
      this.#tiles.set(key, tile);
      if (this.#tiles.size > MAX_TILES) this.#tiles.delete(this.#tiles.keys().next().value ?? "");
      return { tile, tileM };
    }
    return { tile: this.whole, tileM: this.wholeM };
  }
}

/** @type {(frame: Frame, door: Door) => void} */
export function drawDoor({ ctx, camera, actors }, door) {
  const [x, y, width, height] = camera.rectangle(door.box);
  const isShut = actors.client.view.space?.shutDoors.includes(door.name);
  ctx.fillStyle = isShut ? "#96632f" : "#96632f38";
  ctx.fillRect(x, y, width, height);
  const planks = isShut ? Math.min(40, Math.round(2 * Math.max(width, height) / camera.pixelsPerM)) : 0;
  for (let n = 1; n < planks; n++) {
    const [plankX, plankY] = [x + width * n / planks, y + height * n / planks];
    const ends = width > height ? [plankX, y, plankX, y + height] : [x, plankY, x + width, plankY];
    line(ctx, "#4a2d12", camera.pixelsPerM * 0.06, ends);
  }
}

/** @type {(frame: Frame, gameMap: GameMap) => void} */
export function labelAreas({ ctx, camera }, { areas }) {
  if (camera.pixelsPerM > NAMES_BELOW_PIXELS_PER_M) return;
  for (const { name, box } of areas) {
    const [x, y, width, height] = camera.rectangle(box);
    if (width > Math.max(50, name.length * 6) && height > 50) {
      label(ctx, "#f3ecd2bb", name.replaceAll("_", " "), x + width / 2, y + height / 2, 12);
    }
  }
}
