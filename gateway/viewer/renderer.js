// Draws each frame, layer by layer.

import { Camera } from "./camera.js";
import { byId, surface } from "./dom.js";
import { drawActors, placeSprite } from "./draw/actors.js";
import { drawArcade } from "./draw/arcade.js";
import { drawEffects } from "./draw/effects.js";
import { Ground, labelAreas } from "./draw/ground.js";
import { LevelGround } from "./draw/level.js";
import { drawMinimap } from "./draw/minimap.js";
import { drawNight } from "./draw/night.js";
import { drawBuildPreview, drawObstacleDamage, drawObstacles } from "./draw/obstacles.js";
import {
  drawExplanation,
  drawHandoffs,
  drawQuadtrees,
  drawRegions,
  drawUpdates,
  drawViewEdge,
} from "./draw/overlays.js";
import { drawTelegraphs } from "./draw/telegraphs.js";

/** @import { Frame } from "./draw/primitives.js" */
/** @import { GameMap } from "./map.js" */
/** @import { Viewer } from "./viewer.js" */

const MINIMAP_PERIOD_MS = 80;

export class Renderer {
  camera = new Camera();
  /** @type {Ground | LevelGround | null} */
  #ground = null;
  #minimapDueMs = 0;

  /**
   * @param {Viewer} viewer
   * @param {number} nowMs
   * @param {number} elapsedMs
   */
  draw(viewer, nowMs, elapsedMs) {
    const [{ ctx, width, height, ratio }, { camera }] = [surface(byId("canvas")), this];
    const { actors, mapLoader: { gameMap } } = viewer;
    const frame = { ctx, camera, actors, nowMs, ratio };
    [camera.width, camera.height, ctx.fillStyle] = [width, height, "#0b1318"];
    ctx.fillRect(0, 0, width, height);
    // Draw nothing until the current space's map has loaded, because the previous map would be wrong.
    if (!gameMap || (actors.client.view.space?.map ?? gameMap.name) !== gameMap.name) return;
    if (viewer.isArcade) {
      camera.fit(gameMap.size);
      this.#drawArcade(frame, viewer, gameMap);
    } else {
      if (actors.focusPlayer || camera.pixelsPerM > 0) {
        camera.follow(actors.focusPlayer?.at ?? camera.centre, gameMap, elapsedMs);
      }
      if (camera.pixelsPerM > 0) this.#drawField(frame, viewer, gameMap, elapsedMs);
    }
  }

  /** @type {(frame: Frame, viewer: Viewer, gameMap: GameMap, elapsedMs: number) => void} */
  #drawField(frame, viewer, gameMap, elapsedMs) {
    const { cluster, panel: { overlays } } = viewer;
    if (this.#ground?.gameMap !== gameMap) {
      this.#ground = gameMap.level ? new LevelGround(gameMap, gameMap.level) : new Ground(gameMap);
    }
    const ground = this.#ground;
    ground.draw(frame, elapsedMs);
    drawObstacles(frame);
    const { hour } = viewer;
    if (hour !== null) drawNight(frame, hour);
    drawViewEdge(frame);
    drawRegions(frame, cluster, overlays);
    labelAreas(frame, gameMap);
    drawTelegraphs(frame, gameMap.level);
    this.#drawOverlays(frame, viewer);
    drawActors(frame, {
      selected: viewer.selected,
      hovered: viewer.hovered,
      nameOf: (id) => viewer.nameOf(id),
    });
    drawObstacleDamage(frame);
    if (viewer.isBuilding) drawBuildPreview(frame, viewer.builder, viewer.pointer);
    drawEffects(frame, (actor) => {
      const { style, radius } = placeSprite(frame, actor);
      return { colour: style.colour, radius };
    });
    if (frame.nowMs < this.#minimapDueMs) return;
    this.#minimapDueMs = frame.nowMs + MINIMAP_PERIOD_MS;
    drawMinimap(frame, ground, cluster, overlays);
  }

  /** @type {(frame: Frame, viewer: Viewer, gameMap: GameMap) => void} */
  #drawArcade(frame, viewer, gameMap) {
    drawArcade(frame, gameMap.size, viewer.actors.referee.box, (id) => viewer.nameOf(id));
    this.#drawOverlays(frame, viewer);
  }

  /** @type {(frame: Frame, viewer: Viewer) => void} */
  #drawOverlays(frame, { cluster, selected, explanationPanel: { explanation }, panel: { overlays } }) {
    if (overlays.has("quadtree")) drawQuadtrees(frame, cluster);
    if (overlays.has("handoffs")) drawHandoffs(frame, cluster);
    if (overlays.has("packets")) drawUpdates(frame);
    if (selected && explanation) drawExplanation(frame, selected, explanation);
  }
}
