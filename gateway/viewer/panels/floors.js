// Lets the user pick which floor of a level is shown.

import { byId, make } from "../dom.js";

/** @import { Point } from "../../../sdk/js/throng.js" */
/** @import { Level } from "../level.js" */

/** The cut is this far above the shown floor: over its stairs and slopes, and under the next floor. */
const CUT_ABOVE_M = 1.5;
/** The list has the floors within this distance of the player. */
const LISTED_WITHIN_M = 50;

export class FloorPicker {
  /** @type {number | null} The picked floor's height, or `null` to follow the player. */
  #pickedM = null;
  /** @type {number[]} Highest first. */
  #heights = [];
  #playerM = 0;
  /** What the buttons show, so that they are replaced only when it changes. */
  #listed = "";

  /**
   * Sets a level's cut height. Call it on every frame.
   * @param {Level} level
   * @param {Point | undefined} player
   */
  cut(level, player) {
    this.#playerM = player?.z ?? this.#playerM;
    // Whole steps, because each new cut height makes the tiles be sorted again.
    level.cutM = Math.round(2 * (this.#pickedM ?? this.#playerM)) / 2 + CUT_ABOVE_M;
  }

  /** @param {1 | -1} direction 1 picks the next floor up. */
  step(direction) {
    const fromM = this.#pickedM ?? this.#playerM;
    const beyond = this.#heights.filter((height) => (height - fromM) * direction > 1);
    this.#pick(beyond.at(direction > 0 ? -1 : 0) ?? this.#pickedM);
  }

  follow() {
    this.#pick(null);
  }

  /**
   * Lists the floors near the player.
   * @param {Level | null | undefined} level
   * @param {Point | undefined} player
   */
  update(level, player) {
    if (!level) [this.#heights, this.#pickedM] = [[], null];
    if (level && player) {
      const [{ x, y }, far] = [player, LISTED_WITHIN_M];
      this.#heights = level.floorHeightsIn([x - far, y - far, x + far, y + far]);
    }
    this.#pick(this.#pickedM);
  }

  /** @param {number | null} pickedM */
  #pick(pickedM) {
    this.#pickedM = pickedM;
    const listed = JSON.stringify([this.#heights, pickedM]);
    if (listed === this.#listed) return;
    this.#listed = listed;
    byId("floors").hidden = this.#heights.length < 2 && pickedM === null;
    byId("floor-buttons").replaceChildren(...[null, ...this.#heights].map((height) => {
      const button = make("button", height === null ? "Follow" : `${height} m`);
      button.ariaPressed = String(height === pickedM);
      button.onclick = () => this.#pick(height);
      return button;
    }));
  }
}
