// Puts each frame together.

import { Camera } from "./camera.js";
import { byId, surface } from "./dom.js";
import { drawActors, figureOf } from "./draw/actors.js";
import { drawArcade } from "./draw/arcade.js";
import { drawEffects } from "./draw/effects.js";
import { Ground } from "./draw/ground.js";
import { drawMinimap } from "./draw/minimap.js";
import {
  drawHandoffs,
  drawMind,
  drawNews,
  drawQuadtrees,
  drawRegions,
  drawViewEdge,
} from "./draw/overlays.js";

/** @import { Frame } from "./draw/pen.js" */
/** @import { Land } from "./land.js" */
/** @import { Viewer } from "./viewer.js" */

const MINIMAP_PERIOD_MS = 80;

export class Stage {
  camera = new Camera();
  /** @type {Ground | null} */
  #ground = null;
  #minimapDueMs = 0;

  /**
   * @param {Viewer} viewer
   * @param {number} nowMs
   * @param {number} elapsedMs
   */
  draw(viewer, nowMs, elapsedMs) {
    const [{ pen, width, height, ratio }, { camera }] = [surface(byId("stage")), this];
    const { cast, atlas: { land } } = viewer;
    const frame = { pen, camera, cast, nowMs, ratio };
    [camera.width, camera.height, pen.fillStyle] = [width, height, "#0b1318"];
    pen.fillRect(0, 0, width, height);
    // Until the next map has come, the last would be the wrong one.
    if (!land || (cast.client.view.space?.map ?? land.name) !== land.name) return;
    if (viewer.isArcade) {
      camera.fit(land.size);
      this.#drawArcade(frame, viewer, land);
    } else {
      if (cast.hero || camera.pixelsPerM > 0) {
        camera.follow(cast.hero?.at ?? camera.centre, land.size, elapsedMs);
      }
      if (camera.pixelsPerM > 0) this.#drawField(frame, viewer, land, elapsedMs);
    }
  }

  /** @type {(frame: Frame, viewer: Viewer, land: Land, elapsedMs: number) => void} */
  #drawField(frame, viewer, land, elapsedMs) {
    const { cluster, panel: { overlays } } = viewer;
    const ground = this.#ground = this.#ground?.land === land ? this.#ground : new Ground(land);
    ground.draw(frame, elapsedMs);
    drawViewEdge(frame);
    drawRegions(frame, cluster, overlays);
    ground.nameAreas(frame);
    this.#drawOverlays(frame, viewer);
    drawActors(frame, { chosen: viewer.chosen, hovered: viewer.hovered, nameOf: (id) => viewer.nameOf(id) });
    drawEffects(frame, (actor) => {
      const { look, radius } = figureOf(frame, actor);
      return { colour: look.colour, radius };
    });
    if (frame.nowMs < this.#minimapDueMs) return;
    this.#minimapDueMs = frame.nowMs + MINIMAP_PERIOD_MS;
    drawMinimap(frame, ground, cluster, overlays);
  }

  /** @type {(frame: Frame, viewer: Viewer, land: Land) => void} */
  #drawArcade(frame, viewer, land) {
    drawArcade(frame, land.size, viewer.cast.referee.box, (id) => viewer.nameOf(id));
    this.#drawOverlays(frame, viewer);
  }

  /** @type {(frame: Frame, viewer: Viewer) => void} */
  #drawOverlays(frame, { cluster, chosen, mind: { explanation }, panel: { overlays } }) {
    if (overlays.has("quadtree")) drawQuadtrees(frame, cluster);
    if (overlays.has("handoffs")) drawHandoffs(frame, cluster);
    if (overlays.has("packets")) drawNews(frame);
    if (chosen && explanation) drawMind(frame, chosen, explanation);
  }
}
