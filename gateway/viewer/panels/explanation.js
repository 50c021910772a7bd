// The panel that explains what the selected NPC is doing, and why.

import { byId, make, setText } from "../dom.js";

/** @import { Actor } from "../actor.js" */
/** @import { Point } from "../camera.js" */
/** @import { Gateway } from "../gateway.js" */

const MAX_LINES = 4;
/** Clockwise from the x axis, as the map is drawn. */
const COMPASS = ["east", "south-east", "south", "south-west", "west", "north-west", "north", "north-east"];

/**
 * @typedef {object} Layer
 * @property {string} name
 * @property {string} state
 * @property {string[]} running
 * @property {{ goal: string, steps: string[] }[]} plans
 * @property {{ option: string, reason: string }[]} rejected
 */

/** @typedef {{ is_player: boolean, id: string, amount: number }} Threat */

/**
 * @typedef {object} Explanation
 * @property {string} node
 * @property {number} region
 * @property {number} health
 * @property {string} tier
 * @property {Record<string, string>} variables
 * @property {Layer[]} layers
 * @property {{ tick: number, what: string }[]} decisions
 * @property {Point[]} path
 * @property {Threat[]} threats
 * @property {string} report
 */

/**
 * @typedef {object} Lookups
 * @property {(who: { is_player: boolean, id: string }) => string} nameOf
 * @property {(npc: bigint) => Actor | undefined} actorOf
 * @property {(tick: number) => number} secondsSince
 */

export class ExplanationPanel {
  /** @type {bigint | null} */
  npc = null;
  /** @type {Explanation | null} */
  explanation = null;
  #report = make("pre");
  /** The full report's section. It is reused between updates, so that it stays open. */
  #reportSection = make("section", make("details", make("summary", "Full report"), this.#report));
  #body = make("div");
  /** The number of the latest request, so that replies to earlier requests are ignored. */
  #lastRequest = 0;
  #isPending = false;
  #gateway;
  #lookups;

  /**
   * @param {Gateway} gateway
   * @param {Lookups} lookups
   */
  constructor(gateway, lookups) {
    this.#gateway = gateway;
    this.#lookups = lookups;
    byId("npc-details").append(this.#body, this.#reportSection);
    byId("close-explanation").onclick = () => this.close();
  }

  /**
   * @param {bigint} npc
   * @param {string} archetype
   */
  open(npc, archetype) {
    if (npc === this.npc) return;
    this.close();
    this.npc = npc;
    byId("npc-name").replaceChildren(archetype, " ", make("small", `NPC ${npc}`));
    this.#showMessage("Asking its node…");
    byId("explanation").hidden = false;
    this.refresh();
  }

  close() {
    [this.npc, this.explanation, this.#isPending, byId("explanation").hidden] = [null, null, false, true];
    this.#lastRequest++;
  }

  async refresh() {
    if (this.npc === null || this.#isPending) return;
    const request = ++this.#lastRequest;
    this.#isPending = true;
    const answer = await this.#gateway.poll(`admin/npcs/${this.npc}`);
    if (request !== this.#lastRequest) return;
    [this.explanation, this.#isPending] = [answer.unavailable ? null : answer, false];
    if (this.explanation) this.#show(this.explanation);
    else this.#showMessage(answer.unavailable);
  }

  /** @param {string} text */
  #showMessage(text) {
    this.#body.replaceChildren(make("section", make("small", text)));
    this.#reportSection.hidden = true;
  }

  /** @param {Explanation} explanation */
  #show({ node, region, health, tier, variables, layers, decisions, threats, report }) {
    const { nameOf, secondsSince } = this.#lookups;
    const highest = Math.max(1e-6, ...threats.map(({ amount }) => amount));
    const threatLines = threats.map((it) =>
      make("li.threat", pair("div", nameOf(it), it.amount.toFixed(0)), bar(it.amount / highest))
    );
    const decisionLines = decisions.slice(-3).toReversed().map(({ tick, what }) => {
      const [decision, reason = ""] = what.replace(/^main: /, "").split(/ (?=because )/);
      return pair(
        "li",
        make("span", decision, " ", make("small", reason)),
        `${secondsSince(tick).toFixed(0)} s ago`,
      );
    });
    this.#body.replaceChildren(
      make(
        "section",
        make("h3", "Health", make("b", `${Math.ceil(health * 100)}%`)),
        bar(health),
        make("small", `${tier} · region ${region} on ${node}`),
      ),
      ...listed("Now", this.#describeActor()),
      ...listed("Threat", threatLines),
      ...layers.map(describeLayer),
      ...listed("Variables", Object.entries(variables).map(([name, value]) => pair("li", name, value))),
      ...listed("Decisions", decisionLines),
    );
    setText(this.#report, report);
    this.#reportSection.hidden = false;
  }

  /** The NPC's facing, target and public modifiers, as this client sees them. */
  #describeActor() {
    const { nameOf, actorOf } = this.#lookups;
    const actor = this.npc === null ? undefined : actorOf(this.npc);
    if (!actor) return [];
    const { target, modifiers } = actor.entity;
    const degrees = (Math.round(actor.facing * 180 / Math.PI) % 360 + 360) % 360;
    const names = modifiers.map(({ name, stacks }) => stacks > 1 ? `${name} ×${stacks}` : name);
    return [
      pair("li.facing", "facing", `${COMPASS[Math.round(degrees / 45) % COMPASS.length]}, ${degrees}°`),
      ...target
        ? [pair("li.target", "target", nameOf({ is_player: target.isPlayer, id: String(target.id) }))]
        : [],
      ...names.length > 0 ? [pair("li.modifiers", "modifiers", names.join(", "))] : [],
    ];
  }
}

/** @param {Layer} layer */
function describeLayer({ name, state, running, plans, rejected }) {
  const ruledOut = rejected.slice(0, MAX_LINES).map(({ option, reason }) =>
    make("li", option.replace(/^to /, ""), " ", make("small", `needs ${reason}`))
  );
  return make(
    "section",
    make("h3", name === "main" ? "Brain" : `Brain: ${name}`, make("b.state", state)),
    make(
      "ul",
      ...running.map((leaf) => make("li", `▸ ${leaf}`)),
      ...plans.map(({ goal, steps }) => make("li", make("b", goal), `: ${steps.join(" → ")}`)),
    ),
    ...ruledOut.length > 0 ? [make("h3", "Ruled out"), make("ul", ...ruledOut)] : [],
  );
}

/**
 * @param {string} title
 * @param {HTMLElement[]} lines
 */
function listed(title, lines) {
  return lines.length > 0
    ? [make("section", make("h3", title), make("ul", ...lines.slice(0, MAX_LINES)))]
    : [];
}

/**
 * @param {string} tag
 * @param {Node | string} left
 * @param {string} right
 */
function pair(tag, left, right) {
  return make(`${tag}.pair`, make("span", left), make("small", right));
}

/** @param {number} fraction */
function bar(fraction) {
  const filled = make("i");
  filled.style.width = `${fraction * 100}%`;
  return make("span.bar", filled);
}
