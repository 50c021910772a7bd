// Turns keyboard, mouse and touch events into the player's intent.

import { distance } from "./camera.js";
import { byId } from "./dom.js";
import { TRIGGERS } from "./referee.js";

/** @import { Camera, Point } from "./camera.js" */
/** @import { Trigger } from "./referee.js" */

/** A press lasts at least this long, so that the game server cannot miss it between two ticks. */
const MIN_PRESS_MS = 120;
const STICK_REACH_PX = 44;
/** A touch that moves less than this is a tap. */
const TAP_SLOP_PX = 10;
/** Physical key codes, which are the same in every keyboard layout. */
const KEYS = {
  left: ["KeyA", "ArrowLeft"],
  right: ["KeyD", "ArrowRight"],
  up: ["KeyW", "ArrowUp"],
  down: ["KeyS", "ArrowDown"],
  attack: ["Space"],
  shoot: ["KeyF"],
  use: ["KeyE"],
};

/**
 * @typedef {object} Listeners
 * @property {(point: Point) => void} pick A click or a tap, in pixels.
 * @property {(code: string) => void} key
 * @property {() => void} change
 */

export class Controls {
  /** @type {Point | null} Where the mouse is, in pixels. */
  pointer = null;
  /** @type {Set<string>} The held keys by their code, and the held triggers by their name. */
  #held = new Set();
  /** @type {Map<string, number>} */
  #pressedAtMs = new Map();
  /** @type {Map<number, { start: Point, at: Point, isTap: boolean }>} */
  #fingers = new Map();
  #camera;
  #listeners;

  /**
   * @param {Camera} camera
   * @param {Listeners} listeners
   */
  constructor(camera, listeners) {
    this.#camera = camera;
    this.#listeners = listeners;
    this.#listenToKeys();
    this.#listenToCanvas(byId("canvas"));
    for (const trigger of TRIGGERS) {
      const button = byId(`touch-${trigger}`);
      button.onpointerdown = () => this.#hold(trigger, true);
      button.onpointerup = button.onpointerleave = () => this.#hold(trigger, false);
    }
  }

  /** @returns {Point} The movement direction, with a length of at most 1. */
  get direction() {
    const [finger] = this.#fingers.size === 1 ? this.#fingers.values() : [];
    const [x, y] = finger && !finger.isTap
      ? [(finger.at.x - finger.start.x) / STICK_REACH_PX, (finger.at.y - finger.start.y) / STICK_REACH_PX]
      : [this.#keys("right") - this.#keys("left"), this.#keys("down") - this.#keys("up")];
    const length = Math.max(1, Math.hypot(x, y));
    return { x: x / length, y: y / length };
  }

  /** @returns {Trigger[]} */
  get pressed() {
    const sinceMs = performance.now() - MIN_PRESS_MS;
    return TRIGGERS.filter((it) => this.#held.has(it) || (this.#pressedAtMs.get(it) ?? -Infinity) > sinceMs);
  }

  /**
   * Whether the trigger is down at this moment. In `pressed`, a short press lasts longer.
   * @param {Trigger} trigger
   */
  isHeld(trigger) {
    return this.#held.has(trigger);
  }

  /** @param {keyof typeof KEYS} purpose */
  #keys(purpose) {
    return Number(KEYS[purpose].some((code) => this.#held.has(code)));
  }

  /**
   * @param {string} name
   * @param {boolean} isDown
   */
  #hold(name, isDown) {
    if (isDown) this.#held.add(name);
    else this.#held.delete(name);
    if (isDown) this.#pressedAtMs.set(name, performance.now());
    this.#listeners.change();
  }

  #listenToKeys() {
    /** @param {string} code */
    const nameOf = (code) => TRIGGERS.find((trigger) => KEYS[trigger].includes(code)) ?? code;
    addEventListener("keydown", (event) => {
      const focused = event.target instanceof Element ? event.target : document.body;
      const isForPage = focused.closest("dialog, select") ||
        (["Space", "Enter"].includes(event.code) && focused !== document.body);
      if (isForPage || event.ctrlKey || event.metaKey || event.altKey) return;
      if (Object.values(KEYS).flat().includes(event.code)) event.preventDefault();
      if (event.key === "+" || event.key === "=") this.#camera.zoomBy(1.25);
      if (event.key === "-") this.#camera.zoomBy(0.8);
      if (event.repeat) return;
      this.#hold(nameOf(event.code), true);
      this.#listeners.key(event.code);
    });
    addEventListener("keyup", (event) => this.#hold(nameOf(event.code), false));
    // Release every key when focus is lost, because the key-up events would go to another window.
    addEventListener("blur", () => {
      this.#held.clear();
      this.#pressedAtMs.clear();
      this.#listeners.change();
    });
    // Unfocus a clicked button. Otherwise the next Space would press it again, which might kill a node.
    addEventListener("click", ({ detail }) => {
      const focused = document.activeElement;
      if (detail > 0 && focused instanceof HTMLElement && !focused.closest("dialog, select")) focused.blur();
    });
  }

  /** @param {HTMLElement} canvas */
  #listenToCanvas(canvas) {
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      this.#camera.zoomBy(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)));
    }, { passive: false });
    canvas.onpointerdown =
      canvas.onpointermove =
      canvas.onpointerup =
      canvas.onpointercancel =
        (event) => {
          if (event.type === "pointerdown") canvas.setPointerCapture(event.pointerId);
          const at = { x: event.clientX, y: event.clientY };
          if (event.pointerType === "mouse") this.#handleMouse(event, at);
          else this.#handleFinger(event, at);
        };
  }

  /**
   * @param {PointerEvent} event
   * @param {Point} at
   */
  #handleMouse({ button, buttons }, at) {
    this.pointer = at;
    // Pressing a second mouse button arrives as a move event with `button` set.
    if (button !== 0 && button !== 2) return;
    const isDown = (buttons & (button === 0 ? 1 : 2)) !== 0;
    if (isDown && button === 0) this.#listeners.pick(at);
    this.#hold(button === 0 ? "attack" : "shoot", isDown);
  }

  /**
   * @param {PointerEvent} event
   * @param {Point} at
   */
  #handleFinger({ type, pointerId }, at) {
    this.pointer = null;
    if (type === "pointerdown") this.#fingers.set(pointerId, { start: at, at, isTap: true });
    const finger = this.#fingers.get(pointerId);
    if (!finger) return;
    const other = [...this.#fingers.values()].find((it) => it !== finger);
    if (other) {
      this.#camera.zoomBy((distance(at, other.at) + 1) / (distance(finger.at, other.at) + 1));
      [finger.start, finger.isTap, other.start, other.isTap] = [at, false, other.at, false];
    }
    finger.at = at;
    finger.isTap &&= distance(at, finger.start) < TAP_SLOP_PX;
    if (type === "pointerup" && finger.isTap) this.#listeners.pick(at);
    if (type === "pointerup" || type === "pointercancel") this.#fingers.delete(pointerId);

    const [stick, { x, y }] = [byId("stick"), this.direction];
    stick.hidden = this.#fingers.size !== 1 || !this.#fingers.has(pointerId) || finger.isTap;
    stick.style.translate = `${finger.start.x}px ${finger.start.y}px`;
    /** @type {HTMLElement} */ (stick.firstElementChild).style.translate = `${x * 30}px ${y * 30}px`;
    this.#listeners.change();
  }
}
