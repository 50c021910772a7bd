import { Track } from "./track.js";

/** @import { Welcome } from "./messages.js" */
/** @import { Blackboard, Enter, FactValue, Fields, Motion, Point } from "./snapshot.js" */
/** @import { Segment } from "./track.js" */

const FULL_HEALTH = 255;

/** @type {Blackboard} */
export const EMPTY_BLACKBOARD = Object.freeze({ planGeneration: 0, facts: [] });

/** An NPC or a player in view. The object stays the same until it leaves. Times are ticks of world time. */
export class Entity {
  #welcome;
  #track;
  #action;
  #vitals;
  #blackboard;

  /**
   * @param {Enter} enter
   * @param {Welcome} welcome
   */
  constructor({ isPlayer, id, motion, action, vitals, blackboard = EMPTY_BLACKBOARD }, welcome) {
    /** @readonly NPCs and players have separate ids. */
    this.isPlayer = isPlayer;
    /** @readonly It stays the same through respawns and across regions. */
    this.id = id;
    this.#welcome = welcome;
    this.#track = new Track(segmentOf(motion, 0), welcome.tickRate);
    this.#action = action;
    this.#vitals = vitals;
    this.#blackboard = blackboard;
  }

  /** An NPC's archetype. `undefined` for a player. */
  get archetype() {
    return this.isPlayer ? undefined : this.#welcome.archetypes[this.#vitals.archetype];
  }

  /** For a player, the game's own number. */
  get archetypeIndex() {
    return this.#vitals.archetype;
  }

  /** What an NPC is playing. `undefined` for a player. */
  get action() {
    return this.isPlayer ? undefined : this.#welcome.actions[this.#action.index];
  }

  /** For a player, the game's own number. */
  get actionIndex() {
    return this.#action.index;
  }

  /** When its action began. It may be after the render time. */
  get actionSince() {
    return this.#action.since;
  }

  /** From 0, when dead, to 1. A node's crash can undo a 0: only the `died` event is final. */
  get health() {
    return this.#vitals.health / FULL_HEALTH;
  }

  /** Rises at each respawn. */
  get life() {
    return this.#vitals.life;
  }

  /** Its latest straight move, as the server has it. It may start after the render time. */
  get segment() {
    return this.#track.latest;
  }

  /** Rises whenever the NPC makes a different plan. */
  get planGeneration() {
    return this.#blackboard.planGeneration;
  }

  /**
   * Its public facts, by name.
   * @returns {Map<string, FactValue>}
   */
  get facts() {
    const { facts } = this.#welcome;
    const named = this.#blackboard.facts.filter(({ index }) => index < facts.length);
    return new Map(named.map(({ index, value }) => [facts[index], value]));
  }

  /**
   * Where to draw it. A late segment's error fades over 0.4 s, and a new life or a teleport snaps.
   * @param {number} time The render time. A later one gives a forecast, which the next snapshot may change.
   * @returns {Point}
   */
  positionAt(time) {
    return this.#track.positionAt(time);
  }

  /**
   * Internal: `View` calls this. Returns whether anything changed, because updates repeat until acknowledged.
   * @param {Fields} fields
   * @param {number} renderTime
   * @param {boolean} snaps
   */
  apply(fields, renderTime, snaps) {
    const { motion, action = this.#action, vitals = this.#vitals, blackboard = this.#blackboard } = fields;
    const segment = motion ? segmentOf(motion, this.segment.speed) : this.segment;
    const hasMoved = !isSame(segment, this.segment);
    if (vitals.life !== this.life) this.#track = new Track(segment, this.#welcome.tickRate);
    else if (hasMoved) this.#track.push(segment, renderTime, snaps);
    const hasChanged = !isSame([action, vitals, blackboard], [this.#action, this.#vitals, this.#blackboard]);
    [this.#action, this.#vitals, this.#blackboard] = [action, vitals, blackboard];
    return hasMoved || hasChanged;
  }
}

/**
 * @param {Motion} motion
 * @param {number} speedBefore
 * @returns {Segment}
 */
function segmentOf({ from, to, start, speed }, speedBefore) {
  return { from, to, start, speed: speed === undefined ? speedBefore : speed / 100 };
}

/**
 * Compares plain data of one shape.
 * @param {any} a
 * @param {any} b
 * @returns {boolean}
 */
function isSame(a, b) {
  if (a === b || typeof a !== "object") return a === b;
  return a.length === b.length && Object.keys(a).every((key) => isSame(a[key], b[key]));
}
