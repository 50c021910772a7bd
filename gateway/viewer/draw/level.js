// Draws a 3D level from above: its navigation mesh up to the cut height, its doors and its links.

import { isCutAway } from "../level.js";
import { drawDoor } from "./ground.js";
import { disc, GOLD, hashText, label, line, offscreen, OUTLINE, ring } from "./primitives.js";

/** @import { Level, Tile } from "../level.js" */
/** @import { GameMap } from "../map.js" */
/** @import { Context2D, Frame } from "./primitives.js" */

/** With more tiles on the screen, the overview is drawn instead. */
const MAX_DRAWN_TILES = 20;
const DETAILS_FROM_PIXELS_PER_M = 6;
/** The heights of a level are drawn in this many shades. */
const SHADES = 48;
const OTHER_FLOOR_OPACITY = 0.25;
/** The colour of walls, and of everything else that is off the mesh. */
const SOLID = "#1b242a";
/** A floor that is cut away is drawn faintly, so that a bridge or a ceiling still shows. */
const CUT_AWAY = { order: 2 * SHADES, fill: "#ffffff1c", edge: "#ffffff00" };
const [GROUND, UPPER_FLOOR] = [[96, 124, 84], [150, 140, 124]];

/** @type {[RegExp, number[]][]} Worlds name their own surfaces, so colours are guessed from common words. */
const SURFACE_COLOURS = [
  [/water|river|moat|lake|sea|pond/i, [62, 118, 160]],
  [/road|path|street|trail/i, [158, 136, 96]],
  [/lava|fire/i, [190, 84, 44]],
];

/**
 * A tile's triangles of one colour. Layers are painted in `order`, so the floor nearest under the cut is on top.
 * @typedef {{ order: number, fill: string, edge: string, path: Path2D }} Layer
 */

export class LevelGround {
  /** @type {WeakMap<Tile, { cutM: number, layers: Layer[] }>} */
  #layers = new WeakMap();
  #level;
  #surfaceColours;
  #overview;

  /**
   * @param {GameMap} gameMap
   * @param {Level} level
   */
  constructor(gameMap, level) {
    this.gameMap = gameMap;
    this.#level = level;
    this.#surfaceColours = level.surfaces.map((name) =>
      SURFACE_COLOURS.find(([words]) => words.test(name))?.[1] ??
        ["r", "g", "b"].map((channel) => 80 + 80 * hashText(name + channel))
    );
    this.#overview = this.#paintOverview();
  }

  /** @param {Frame} frame */
  draw(frame) {
    const [{ ctx, camera }, { min, max, tileM }] = [frame, this.#level];
    const [whole, tiles] = [
      camera.rectangle([min.x, min.y, max.x, max.y]),
      this.#level.tilesIn(camera.box, MAX_DRAWN_TILES),
    ];
    if (!tiles?.every(({ tile }) => tile)) this.drawWhole(ctx, whole);
    ctx.fillStyle = SOLID;
    for (const { corner: { x, y } } of tiles?.filter(({ tile }) => tile) ?? []) {
      ctx.fillRect(
        ...camera.rectangle([x, y, Math.min(max.x, x + tileM + 0.1), Math.min(max.y, y + tileM + 0.1)]),
      );
    }
    const layers = tiles?.flatMap(({ tile }) => tile ? this.#layersOf(tile) : []) ?? [];
    ctx.save();
    ctx.translate(whole[0], whole[1]);
    ctx.scale(camera.pixelsPerM, camera.pixelsPerM);
    ctx.lineWidth = 1 / camera.pixelsPerM / frame.ratio;
    for (const { fill, edge, path } of layers.sort((a, b) => a.order - b.order)) {
      [ctx.fillStyle, ctx.strokeStyle] = [fill, edge];
      ctx.fill(path);
      if (camera.pixelsPerM >= DETAILS_FROM_PIXELS_PER_M) ctx.stroke(path);
    }
    ctx.restore();
    if (tiles) this.#drawDoorsAndLinks(frame);
  }

  /** @type {(ctx: Context2D, rectangle: [number, number, number, number]) => void} */
  drawWhole(ctx, rectangle) {
    const [{ size }, { cell_m }] = [this.gameMap, this.#level.overview];
    ctx.fillStyle = SOLID;
    ctx.fillRect(...rectangle);
    ctx.drawImage(this.#overview, 0, 0, size.x / cell_m, size.y / cell_m, ...rectangle);
  }

  /** @type {(height: number, surface: number, isStacked: boolean) => number[]} `height` is from 0 to 1. */
  #colour(height, surface, isStacked) {
    const base = surface > 0 ? this.#surfaceColours[surface] : isStacked ? UPPER_FLOOR : GROUND;
    return base.map((value) => Math.round(value * (0.75 + 0.65 * height)));
  }

  #paintOverview() {
    const { columns, rows, cells } = this.#level.overview;
    const [ctx, image] = [offscreen(columns, rows), new ImageData(columns, rows)];
    /** @type {number[][]} */
    const colours = [];
    for (let at = 0; at < columns * rows; at++) {
      const [height, surface] = [cells[2 * at], cells[2 * at + 1]];
      if (height === 0) continue;
      image.data.set(
        colours[surface * 256 + height] ??= [...this.#colour(height / 255, surface, false), 255],
        4 * at,
      );
    }
    ctx.putImageData(image, 0, 0);
    return ctx.canvas;
  }

  /** @param {Tile} tile */
  #layersOf(tile) {
    const { min, max } = this.#level;
    const [cutM, known] = [tile.hasStackedFloors ? this.#level.cutM : Infinity, this.#layers.get(tile)];
    if (known?.cutM === cutM) return known.layers;
    /** @type {Map<string, Layer>} */
    const layers = new Map();
    for (const triangle of tile.triangles) {
      const { corners: [a, b, c], lowest, highest, surface, isStacked } = triangle;
      const shade = Math.round(SHADES * ((lowest + highest) / 2 - min.z) / Math.max(1, max.z - min.z));
      const order = lowest > cutM ? -shade - 1 : shade + (isStacked ? 0.5 : 0);
      const key = isCutAway(triangle, cutM) ? "" : `${order} ${surface}`;
      let layer = layers.get(key);
      if (!layer) {
        const colour = this.#colour(shade / SHADES, surface, isStacked);
        const [fill, edge] = [1, 0.88].map((share) =>
          `rgb(${colour.map((value) => value * share).join(" ")})`
        );
        layers.set(key, layer = { ...key ? { order, fill, edge } : CUT_AWAY, path: new Path2D() });
      }
      layer.path.moveTo(a.x - min.x, a.y - min.y);
      for (const { x, y } of [b, c, a]) layer.path.lineTo(x - min.x, y - min.y);
    }
    this.#layers.set(tile, { cutM, layers: [...layers.values()] });
    return [...layers.values()];
  }

  /** @param {Frame} frame */
  #drawDoorsAndLinks(frame) {
    const [{ ctx, camera }, level] = [frame, this.#level];
    for (const door of this.gameMap.doors.filter(({ box }) => camera.sees(box))) {
      const [minX, minY, maxX, maxY] = door.box;
      const foot = { x: (minX + maxX) / 2, y: (minY + maxY) / 2, z: door.heights[0] };
      ctx.globalAlpha = level.shows(foot) ? 1 : OTHER_FLOOR_OPACITY;
      drawDoor(frame, door);
    }
    for (const { from, to, both_ways, action } of level.links) {
      const [xs, ys] = [[from.x, to.x], [from.y, to.y]];
      if (!camera.sees([Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)])) continue;
      const [start, end, radius] = [
        camera.toScreen(from),
        camera.toScreen(to),
        Math.max(2, 0.3 * camera.pixelsPerM),
      ];
      ctx.globalAlpha = level.shows(from) || level.shows(to) ? 1 : OTHER_FLOOR_OPACITY;
      line(ctx, OUTLINE, 4, [start.x, start.y, end.x, end.y]);
      line(ctx, GOLD, 2, [start.x, start.y, end.x, end.y]);
      // A disc is an end at which the link can be entered.
      disc(ctx, GOLD, start.x, start.y, radius);
      if (both_ways) disc(ctx, GOLD, end.x, end.y, radius);
      else ring(ctx, GOLD, 2, end.x, end.y, radius);
      if (camera.pixelsPerM >= DETAILS_FROM_PIXELS_PER_M) {
        label(ctx, GOLD, action, (start.x + end.x) / 2, Math.min(start.y, end.y) - radius - 9);
      }
    }
    ctx.globalAlpha = 1;
  }
}
