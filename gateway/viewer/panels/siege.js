// The siege: the time to dusk or dawn, the horde's size, and the tools of build mode.

import { byId, setText } from "../dom.js";
import { TOOLS } from "../referee.js";
import { notify } from "./notices.js";

/** @import { Builder } from "../builder.js" */
/** @import { Referee, Tool } from "../referee.js" */

export class SiegePanel {
  /** @type {boolean | null} */
  #wasNight = null;
  #builder;

  /** @param {Builder} builder */
  constructor(builder) {
    this.#builder = builder;
    for (const tool of TOOLS) byId(`tool-${tool}`).onclick = () => this.#toggle(tool);
  }

  /** @param {string} code */
  handleKey(code) {
    const tool = TOOLS.find((_, index) => code === `Digit${index + 1}`);
    if (tool) this.#builder.tool = tool;
    if (code === "KeyB") this.#toggle(this.#builder.tool ?? TOOLS[0]);
  }

  /**
   * @param {Referee} referee
   * @param {(tick: number) => number} secondsUntil
   */
  update({ siege, siegeRules }, secondsUntil) {
    document.body.classList.toggle("siege", siegeRules !== null);
    byId("siege").hidden = !siege || !siegeRules;
    byId("tools").hidden = !siege || !siegeRules || siege.is_night;
    if (!siege || !siegeRules) return;
    const { night, is_night: isNight, horde, materials } = siege;
    const seconds = Math.max(0, Math.ceil(secondsUntil(siege.ends_at)));
    byId("siege").classList.toggle("night", isNight);
    setText(byId("siege-title"), `${isNight ? "Night" : "Day"} ${night}`);
    setText(byId("siege-time"), `${isNight ? "Dawn" : "Dusk"} in ${seconds} s`);
    setText(byId("siege-horde"), isNight ? `Horde ${horde}` : `${siege.wave} are coming`);
    setText(byId("materials"), `Materials ${materials}`);
    for (const tool of TOOLS) {
      byId(`tool-${tool}`).ariaPressed = String(tool === this.#builder.tool);
      if (tool !== "remove") setText(byId(`cost-${tool}`), `costs ${siegeRules[tool].cost}`);
    }
    if (this.#wasNight === !isNight) {
      notify(isNight ? "Night falls, and the horde is coming" : "Dawn. Repair your walls", isNight);
    }
    this.#wasNight = isNight;
  }

  /**
   * The hint for the time of day, or `null` outside a siege.
   * @param {Referee} referee
   */
  hint({ siege, siegeRules }) {
    if (!siege || !siegeRules) return null;
    const isTouch = matchMedia("(pointer: coarse)").matches;
    if (siege.is_night) {
      return isTouch
        ? "Hold Shoot. Shots pass fences, but not walls"
        : "Click strikes, and right-click shoots. Shots pass fences, but not walls";
    }
    if (!this.#builder.isActive) return isTouch ? "Pick a tool to build" : "Press B to build";
    return isTouch
      ? "Tap the ground to close the gaps before dusk"
      : "Close the gaps before dusk: drag to build or repair, right-drag to remove. W A S D moves";
  }

  /** @param {Tool} tool */
  #toggle(tool) {
    this.#builder.tool = this.#builder.tool === tool ? null : tool;
  }
}
