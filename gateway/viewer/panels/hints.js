// Says what to try next, until it has been tried.

import { byId, setText } from "../dom.js";

/** One that is not heeded gives way to the next. */
const SHOWN_MS = 20_000;

/** @typedef {"move" | "attack" | "map" | "kill"} Deed */

/** @type {{ deed: Deed, keys: string, touch: string }[]} */
const HINTS = [
  { deed: "move", keys: "Move with W A S D", touch: "Drag anywhere to move" },
  {
    deed: "attack",
    keys: "Click an NPC to attack it and read its mind. Right-click shoots",
    touch: "Tap an NPC to read its mind",
  },
  {
    deed: "map",
    keys: "Scroll to zoom, or press M for the whole world",
    touch: "Tap the map for the whole world",
  },
  {
    deed: "kill",
    keys: "Kill a node, and watch the others take over",
    touch: "Open Cluster and kill a node",
  },
];

export class Hints {
  #left;
  #shownMs = 0;

  /** @param {import("../gateway.js").Access} access */
  constructor({ admin, nodes }) {
    this.#left = HINTS.filter(({ deed }) => deed !== "kill" || nodes).map((hint) =>
      hint.deed === "attack" && !admin
        ? {
          ...hint,
          keys: "Click an NPC to attack it. Right-click shoots",
          touch: "Hold Attack beside an NPC",
        }
        : hint
    );
  }

  /** @param {Deed} deed */
  done(deed) {
    if (this.#left[0]?.deed === deed) this.#shownMs = 0;
    this.#left = this.#left.filter((hint) => hint.deed !== deed);
  }

  /**
   * @param {number} elapsedMs
   * @param {string | null} instead What matters more just now. Empty hides the hint.
   */
  update(elapsedMs, instead) {
    const [hint, element] = [this.#left.at(0), byId("hint")];
    const text = instead ?? (matchMedia("(pointer: coarse)").matches ? hint?.touch : hint?.keys) ?? "";
    element.hidden = text === "";
    setText(element, text);
    if (hint && instead === null && (this.#shownMs += elapsedMs) > SHOWN_MS) this.done(hint.deed);
  }
}
