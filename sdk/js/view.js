import { Coordinates } from "./coordinates.js";
import { EMPTY_FIELDS, Entity } from "./entity.js";

/** @import { Addition } from "./additions.js" */
/** @import { Space, Welcome } from "./messages.js" */
/** @import { Emit } from "./session.js" */
/** @import { Enter, Snapshot } from "./snapshot.js" */

/** The entities near the player, the player's own included. Iterate over it for all of them. */
export class View {
  /** @type {Map<bigint, Entity>} */
  npcs = new Map();
  /** @type {Map<bigint, Entity>} */
  players = new Map();
  /** Whether some of the view has yet to arrive, as after joining or being moved far. */
  isLoading = true;
  /** @type {Space | null} Where these entities are. `null` until the gateway has described it. */
  space = null;

  /** @type {Map<number, Entity>} */
  #slots = new Map();
  /** @type {Map<Entity, number>} */
  #slotOf = new Map();
  /** @type {number | null} */
  #spaceId = null;
  /** @type {Space | null} The last space message, which may arrive before that space's first snapshot. */
  #latestSpace = null;
  #coordinates = new Coordinates();
  #emit;

  /** @param {Emit} emit */
  constructor(emit) {
    this.#emit = emit;
  }

  get size() {
    return this.#slots.size;
  }

  [Symbol.iterator]() {
    return this.#slots.values();
  }

  /**
   * Internal: `Session` calls this.
   * @param {Snapshot} snapshot
   * @param {number} renderTime
   * @param {Welcome} welcome
   */
  apply(snapshot, renderTime, welcome, coordinates = this.#coordinates) {
    this.#coordinates = coordinates;
    if (snapshot.space !== this.#spaceId) this.clear();
    [this.isLoading, this.#spaceId] = [snapshot.loading, snapshot.space];
    this.setSpace(this.#latestSpace);
    for (const entry of snapshot.entries) {
      const entity = this.#slots.get(entry.slot);
      if (entry.kind === "enter") this.#enter(entry.slot, entry, snapshot.tick, renderTime, welcome);
      else if (entry.kind === "leave") this.#vacate(entry.slot);
      else if (entity?.apply(entry, snapshot.tick, renderTime, false)) this.#emit("changed", entity);
    }
  }

  /**
   * Internal: `Session` calls this.
   * @param {Space | null} latest
   */
  setSpace(latest) {
    this.#latestSpace = latest;
    const space = latest?.id === this.#spaceId ? latest : null;
    if (space === this.space || (!space && this.space?.id === this.#spaceId)) return;
    this.space = space;
    if (space) this.#emit("space", space);
  }

  /** Internal: `Session` calls this. Every entity leaves. */
  clear() {
    this.isLoading = true;
    [...this.#slots.keys()].forEach((slot) => this.#vacate(slot));
  }

  /**
   * @param {number} slot
   * @param {Enter & Addition} enter
   * @param {number} tick
   * @param {number} renderTime
   * @param {Welcome} welcome
   */
  #enter(slot, enter, tick, renderTime, welcome) {
    const byId = enter.isPlayer ? this.players : this.npcs;
    const known = byId.get(enter.id);
    // The entity may have left and come back, with its leave entry still in transit.
    if (known) this.#slots.delete(this.#slotOf.get(known) ?? slot);
    this.#vacate(slot);
    const entity = known ?? new Entity(enter, welcome, this.#coordinates);
    this.#slots.set(slot, entity);
    this.#slotOf.set(entity, slot);
    byId.set(entity.id, entity);
    if (!known) this.#emit("entered", entity);
    // An enter entry holds the whole state, so the fields that it leaves out are cleared.
    else if (
      known.apply(
        { ...EMPTY_FIELDS, ...enter, blackboard: enter.blackboard ?? EMPTY_FIELDS.blackboard },
        tick,
        renderTime,
        true,
      )
    ) {
      this.#emit("changed", known);
    }
  }

  /** @param {number} slot */
  #vacate(slot) {
    const entity = this.#slots.get(slot);
    if (!entity) return;
    this.#slots.delete(slot);
    this.#slotOf.delete(entity);
    (entity.isPlayer ? this.players : this.npcs).delete(entity.id);
    this.#emit("left", entity);
  }
}
