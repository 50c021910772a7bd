// Shows a hint about what to try next, until the player has tried it.

import { byId, setText } from "../dom.js";

/** A hint that is ignored for this long is replaced by the next hint. */
const SHOWN_MS = 20_000;

/** @typedef {"move" | "attack" | "map" | "kill"} HintTopic */

/** @type {{ topic: HintTopic, keys: string, touch: string }[]} */
const HINTS = [
  { topic: "move", keys: "Move with W A S D", touch: "Drag anywhere to move" },
  {
    topic: "attack",
    keys: "Click an NPC to attack it and read its mind. Right-click shoots",
    touch: "Tap an NPC to read its mind",
  },
  {
    topic: "map",
    keys: "Scroll to zoom, or press M for the whole world",
    touch: "Tap the map for the whole world",
  },
  {
    topic: "kill",
    keys: "Kill a node, and watch the others take over",
    touch: "Open Cluster and kill a node",
  },
];

export class Hints {
  #left;
  #shownMs = 0;

  /** @param {import("../gateway.js").Access} access */
  constructor({ admin, nodes }) {
    this.#left = HINTS.filter(({ topic }) => topic !== "kill" || nodes).map((hint) =>
      hint.topic === "attack" && !admin
        ? {
          ...hint,
          keys: "Click an NPC to attack it. Right-click shoots",
          touch: "Hold Attack beside an NPC",
        }
        : hint
    );
  }

  /** @param {HintTopic} topic */
  done(topic) {
    if (this.#left[0]?.topic === topic) this.#shownMs = 0;
    this.#left = this.#left.filter((hint) => hint.topic !== topic);
  }

  /**
   * @param {number} elapsedMs
   * @param {string | null} instead Text to show instead of the hint. An empty string hides the hint.
   */
  update(elapsedMs, instead) {
    const [hint, element] = [this.#left.at(0), byId("hint")];
    const text = instead ?? (matchMedia("(pointer: coarse)").matches ? hint?.touch : hint?.keys) ?? "";
    element.hidden = text === "";
    setText(element, text);
    if (hint && instead === null && (this.#shownMs += elapsedMs) > SHOWN_MS) this.done(hint.topic);
  }
}
