// The panel of nodes, overlays and charts, and the choice of whose view to see.

import { byId, counted, make, setText } from "../dom.js";
import { drawCharts } from "./charts.js";
import { askForKey } from "./unlock.js";

/** @import { Cluster, Node } from "../cluster.js" */
/** @import { Gateway } from "../gateway.js" */

/** @typedef {"regions" | "handoffs" | "dormant" | "quadtree" | "packets"} Overlay */

export class ClusterPanel {
  /** @type {Map<string, HTMLElement>} Rows are reused between updates, or a click could land on a removed row. */
  #rows = new Map();
  #watched = /** @type {HTMLSelectElement} */ (byId("watched"));
  #gateway;
  #cluster;

  /**
   * @param {Gateway} gateway
   * @param {Cluster} cluster
   * @param {(player: bigint | null) => void} watch
   */
  constructor(gateway, cluster, watch) {
    this.#gateway = gateway;
    this.#cluster = cluster;
    byId("open-cluster").onclick = async () => {
      const why = "The overlays and explanations show what players must not see.";
      this.setOpen(gateway.access.admin || await askForKey(gateway, why, true));
    };
    byId("close-cluster").onclick = () => this.setOpen(false);
    byId("add-node").onclick = () => cluster.addNode();
    this.#watched.onchange = () => {
      watch(this.#watched.value ? BigInt(this.#watched.value) : null);
      this.#watched.blur();
    };
  }

  /** @param {boolean} isOpen */
  setOpen(isOpen) {
    byId("cluster").hidden = !isOpen;
    byId("open-cluster").hidden = isOpen || !this.#gateway.access.unlocks_with;
  }

  /** @returns {Set<Overlay>} */
  get overlays() {
    const checked = this.#gateway.access.admin ? byId("overlays").querySelectorAll("input:checked") : [];
    return new Set([...checked].map((input) => /** @type {Overlay} */ (input.getAttribute("name"))));
  }

  turnOffOverlays() {
    byId("overlays").querySelectorAll("input").forEach((input) => input.checked = false);
  }

  /** @param {bigint | undefined} ownId */
  update(ownId) {
    const { status, errorText } = this.#cluster;
    if (!status) return setText(byId("totals"), errorText);
    setText(
      byId("totals"),
      errorText || `${counted(status.npcs, "NPC")} · ${counted(status.client_count, "client")}`,
    );
    byId("add-node").hidden = !this.#gateway.access.nodes;
    this.#listNodes(status.nodes.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })));
    this.#listClients(status.clients.filter(({ id }) => id !== String(ownId)));
    if (!byId("cluster").hidden) drawCharts(this.#cluster);
  }

  /** @param {Node[]} nodes */
  #listNodes(nodes) {
    this.#rows = new Map(nodes.map(({ name }) => [name, this.#rows.get(name) ?? this.#makeRow(name)]));
    const [list, rows] = [byId("nodes"), [...this.#rows.values()]];
    if (rows.length !== list.children.length || rows.some((row, n) => row !== list.children[n])) {
      list.replaceChildren(...rows);
    }
    nodes.forEach(({ name, regions, npcs }, n) => {
      const isDead = this.#cluster.killed.has(name);
      const [load, kill] = /** @type {NodeListOf<HTMLElement>} */ (rows[n].querySelectorAll("small, button"));
      setText(load, isDead ? "killed" : `${counted(regions, "region")} · ${counted(npcs, "NPC")}`);
      kill.hidden = isDead || !this.#gateway.access.nodes;
    });
  }

  /** @param {string} name */
  #makeRow(name) {
    const [swatch, kill] = [make("i"), make("button", "Kill")];
    swatch.style.background = this.#cluster.colourOf(name);
    kill.ariaLabel = `Kill ${name}`;
    kill.onclick = () => this.#cluster.killNode(name);
    return make("li", swatch, make("div", make("b", name), make("small")), kill);
  }

  /** @param {{ id: string, name: string }[]} clients */
  #listClients(clients) {
    const select = this.#watched;
    // Changing the options would close the list while the user has it open.
    if (document.activeElement === select) return;
    const selected = select.selectedOptions[0] ?? new Option("", "");
    const options = [
      new Option("myself", ""),
      ...clients.map(({ id, name }) => new Option(name || `player ${id}`, id)),
    ];
    if (!options.some(({ value }) => value === selected.value)) {
      options.push(new Option(selected.text, selected.value));
    }
    const isSame = options.length === select.length &&
      options.every(({ value, text }, n) =>
        value === select.options[n].value && text === select.options[n].text
      );
    if (isSame) return;
    select.replaceChildren(...options);
    select.value = selected.value;
  }
}
