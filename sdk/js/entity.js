import { Track } from "./track.js";
import { TAU, Turns } from "./turns.js";

/** @import { Addition, Target, WireModifier, WireTelegraph } from "./additions.js" */
/** @import { Coordinates } from "./coordinates.js" */
/** @import { Welcome } from "./messages.js" */
/** @import { Blackboard, Enter, FactValue, Fields, Motion, Point } from "./snapshot.js" */
/** @import { Segment } from "./track.js" */

const FULL_HEALTH = 255;
const [FACING_STEPS, ANGLE_STEPS] = [256, 4096];
const DEFAULT_DEGREES_PER_S = 720;

/** @type {{ blackboard: Blackboard, target: Target | null, telegraphs: WireTelegraph[], modifiers: WireModifier[] }} */
export const EMPTY_FIELDS = Object.freeze({
  blackboard: { planGeneration: 0, facts: [] },
  target: null,
  telegraphs: [],
  modifiers: [],
});

/**
 * A cone has its point at the origin, and a line the middle of one end. `angle` is the full angle, in radians.
 * @typedef {{ kind: "circle", radius: number }
 *   | { kind: "cone", length: number, angle: number }
 *   | { kind: "line", length: number, width: number }} Shape
 */

/**
 * A shaped attack that is winding up or lingering.
 * @typedef {object} Telegraph
 * @property {Shape} shape
 * @property {Point} origin
 * @property {number} direction In radians, from the x axis towards the second ground axis.
 * @property {string | undefined} action The action that the ability plays.
 * @property {number} startsAt When the wind-up began.
 * @property {number} landsAt When the attack first hits.
 * @property {number} endsAt Later than `landsAt` for a charge, and for a shape that lingers.
 * @property {boolean} isHelpful The shape helps the NPC's allies, and hurts nobody.
 */

/**
 * `endsAt` is `null` if no end is known.
 * @typedef {{ name: string, stacks: number, endsAt: number | null }} Modifier
 */

/** An NPC or a player in view. The object stays the same until it leaves. Times are ticks of world time. */
export class Entity {
  #welcome;
  /** The other fields are in Throng's own coordinates, and the public members convert them. */
  #coordinates;
  #track;
  #turns;
  #action;
  #vitals;
  #blackboard;
  #target;
  #telegraphs;
  #modifiers;

  /**
   * @param {Enter & Addition} enter
   * @param {Welcome} welcome
   * @param {Coordinates} coordinates
   */
  constructor(enter, welcome, coordinates) {
    const { isPlayer, id, motion, action, vitals } = enter;
    /** @readonly NPCs and players have separate ids. */
    this.isPlayer = isPlayer;
    /** @readonly It stays the same through respawns and across regions. */
    this.id = id;
    this.#welcome = welcome;
    this.#coordinates = coordinates;
    this.#track = new Track(segmentOf(motion, 0), welcome.tickRate);
    this.#action = action;
    this.#vitals = vitals;
    this.#turns = new Turns(facingOf(enter) ?? 0);
    this.#blackboard = enter.blackboard ?? EMPTY_FIELDS.blackboard;
    this.#target = enter.target ?? EMPTY_FIELDS.target;
    this.#telegraphs = enter.telegraphs ?? EMPTY_FIELDS.telegraphs;
    this.#modifiers = enter.modifiers ?? EMPTY_FIELDS.modifiers;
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
    const segment = this.#track.latest;
    return {
      ...segment,
      from: this.#coordinates.point(segment.from),
      to: this.#coordinates.point(segment.to),
    };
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

  /** The entity that an NPC is fighting, which may be out of view. `null` for none. */
  get target() {
    return this.#target;
  }

  /**
   * An NPC's shaped attacks, as the server last had them.
   * @returns {Telegraph[]}
   */
  get telegraphs() {
    return this.#telegraphs.map((it) => ({
      shape: shapeOf(it),
      origin: this.#coordinates.point(it.origin),
      direction: (this.#coordinates.flipped(it.direction) + ANGLE_STEPS) % ANGLE_STEPS / ANGLE_STEPS * TAU,
      action: this.#welcome.actions[it.action],
      startsAt: it.starts,
      landsAt: it.lands,
      endsAt: it.ends,
      isHelpful: it.helpful,
    }));
  }

  /**
   * An NPC's public modifiers.
   * @returns {Modifier[]}
   */
  get modifiers() {
    const { modifiers: names = [] } = this.#welcome;
    const named = this.#modifiers.filter(({ index }) => index < names.length);
    return named.map(({ index, stacks, ends = null }) => ({ name: names[index], stacks, endsAt: ends }));
  }

  /**
   * The way to draw it facing, in radians from the x axis towards the second ground axis, from -π to π. An NPC turns
   * at its archetype's rate. A player faces the way that it last walked.
   * @param {number} time The render time.
   */
  facingAt(time) {
    return this.#coordinates.flipped(this.#turns.facingAt(time));
  }

  /**
   * The same facing as a level unit vector, for an engine's look-at function.
   * @param {number} time The render time.
   * @returns {Point}
   */
  forwardAt(time) {
    return this.#coordinates.direction(this.#turns.facingAt(time));
  }

  /**
   * Where to draw it. A late segment's error fades over 0.4 s, and a new life or a teleport snaps.
   * @param {number} time The render time. A later one gives a forecast, which the next snapshot may change.
   * @returns {Point}
   */
  positionAt(time) {
    return this.#coordinates.point(this.#track.positionAt(time));
  }

  /**
   * Internal: `View` calls this. Returns whether anything changed, because updates repeat until acknowledged.
   * @param {Fields & Addition} fields
   * @param {number} tick The snapshot's.
   * @param {number} renderTime
   * @param {boolean} snaps
   */
  apply(fields, tick, renderTime, snaps) {
    const { motion, action = this.#action, vitals = this.#vitals, blackboard = this.#blackboard } = fields;
    const { target = this.#target, telegraphs = this.#telegraphs, modifiers = this.#modifiers } = fields;
    const latest = this.#track.latest;
    const segment = motion ? segmentOf(motion, latest.speed) : latest;
    const facing = facingOf(fields) ?? this.#turns.latest;
    const [hasMoved, hasTurned] = [!isSame(segment, latest), facing !== this.#turns.latest];
    if (vitals.life !== this.life) {
      [this.#track, this.#turns] = [new Track(segment, this.#welcome.tickRate), new Turns(facing)];
    } else {
      const jumps = hasMoved && this.#track.push(segment, renderTime, snaps);
      if (hasTurned || jumps) {
        this.#turns.push(facing, motion?.start ?? tick, renderTime, jumps ? null : this.#turnPerTick);
      }
    }
    const before = [
      this.#action,
      this.#vitals,
      this.#blackboard,
      this.#target,
      this.#telegraphs,
      this.#modifiers,
    ];
    [this.#action, this.#vitals, this.#blackboard] = [action, vitals, blackboard];
    [this.#target, this.#telegraphs, this.#modifiers] = [target, telegraphs, modifiers];
    return hasMoved || hasTurned ||
      !isSame(before, [action, vitals, blackboard, target, telegraphs, modifiers]);
  }

  get #turnPerTick() {
    const { turnRates = [], tickRate } = this.#welcome;
    const degreesPerS = (this.isPlayer ? undefined : turnRates[this.archetypeIndex]) ?? DEFAULT_DEGREES_PER_S;
    return degreesPerS / 360 * TAU / tickRate;
  }
}

/**
 * The facing that an entry gives, or else the direction of its walk. `undefined` if it has neither.
 * @param {Fields & Addition} fields
 */
function facingOf({ facing, motion }) {
  if (facing !== undefined) return facing / FACING_STEPS * TAU;
  const [x, y] = motion ? [motion.to.x - motion.from.x, motion.to.y - motion.from.y] : [0, 0];
  return x === 0 && y === 0 ? undefined : Math.atan2(y, x);
}

/**
 * @param {WireTelegraph} telegraph
 * @returns {Shape}
 */
function shapeOf({ shape: kind, length, angle = 0, width = 0 }) {
  if (kind === "circle") return { kind, radius: length };
  return kind === "cone" ? { kind, length, angle: angle / ANGLE_STEPS * TAU } : { kind, length, width };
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
  if (a === b || typeof a !== "object" || !a || !b) return a === b;
  return a.length === b.length && Object.keys(a).every((key) => isSame(a[key], b[key]));
}
