// Draws NPCs, players and projectiles: what is under their feet, then their bodies, then what is over their heads.

import { PlayerAction } from "../referee.js";
import { HERO, lookOf, OTHER_PLAYER, REACH, spriteOf } from "./figures.js";
import { BAD, disc, GOLD, GOOD, INK, label, line, OUTLINE, ring, TURN } from "./pen.js";

/** @import { Actor, Mood } from "../actor.js" */
/** @import { Look } from "./figures.js" */
/** @import { Frame } from "./pen.js" */

const LARGER_THAN_LIFE = 1.15;
/** Smaller figures are dots. */
const MIN_FIGURE_PX = 4;
const MIN_LABELLED_PX = 8;
/** More would hide the fight. */
const MAX_LABELS = 12;
const FLASH_MS = 160;
const SWING_S = 0.25;
const LANDING_S = 0.3;

/** @type {Record<Mood, string>} */
const MOOD_COLOURS = {
  calm: INK,
  hostile: "#ff9a5c",
  striking: BAD,
  rallying: GOLD,
  fleeing: "#7fd4ff",
  stunned: "#e3b8ff",
  returning: "#b4c2c4",
};

/** @type {[RegExp, string][]} A projectile with none of these words in its name is an arrow. */
const GLOWS = [[/fire|flame|ball/i, "#ff9a3c"], [/bile|spit|poison|acid/i, "#a6e84f"], [
  /bolt|magic|spell/i,
  GOLD,
]];

/** @typedef {{ actor: Actor, look: Look, x: number, y: number, radius: number, actingS: number }} Figure */

/**
 * @param {Frame} frame
 * @param {Actor} actor
 * @returns {Figure}
 */
export function figureOf({ camera, cast, nowMs }, actor) {
  const { entity, kind, at } = actor;
  const look = entity.isPlayer ? (actor === cast.hero ? HERO : OTHER_PLAYER) : lookOf(entity.archetype ?? "");
  const radius = Math.max(look.radiusM * LARGER_THAN_LIFE, kind?.radius ?? 0) * camera.pixelsPerM;
  const ticks = cast.client.worldTime(nowMs) - entity.actionSince;
  return {
    actor,
    look,
    ...camera.toScreen(at),
    radius,
    actingS: ticks / (cast.client.welcome?.tickRate ?? 1),
  };
}

/**
 * @param {Frame} frame
 * @param {object} marks
 * @param {Actor | undefined} marks.chosen
 * @param {Actor | undefined} marks.hovered
 * @param {(player: bigint) => string | undefined} marks.nameOf
 */
export function drawActors(frame, { chosen, hovered, nameOf }) {
  const { pen, camera, cast } = frame;
  const margin = 12 * camera.pixelsPerM;
  const figures = [...cast.actors.values()].map((actor) => figureOf(frame, actor))
    .filter(({ x, y }) =>
      x > -margin && y > -margin && x < camera.width + margin && y < camera.height + margin
    )
    .sort((a, b) => layer(a.actor) - layer(b.actor) || a.y - b.y);
  const living = figures.filter(({ actor, radius }) =>
    actor.health > 0 && !actor.kind?.projectile && radius >= MIN_FIGURE_PX
  );
  /** @type {(some: Figure[], draw: (frame: Frame, figure: Figure) => void) => void} */
  const each = (some, draw) =>
    some.forEach((figure) => {
      pen.globalAlpha = figure.actor.opacity;
      draw(frame, figure);
    });
  each(living, drawWindUp);
  each(living, drawUnderfoot);
  each(figures.filter(({ actor }) => actor === chosen || actor === hovered), drawBrackets);
  each(figures, drawBody);
  each(living, drawHealth);

  /** @type {{ x: number, y: number }[]} */
  const labelled = [];
  const byRank = living.toSorted((a, b) => rank(b.actor, hovered, chosen) - rank(a.actor, hovered, chosen));
  each(byRank.filter(({ actor }) => rank(actor, hovered, chosen) > 0), (_, { actor, look, x, y, radius }) => {
    const { entity, mood, action = "" } = actor;
    const isCrowded = labelled.length >= MAX_LABELS ||
      labelled.some((it) => Math.abs(it.x - x) < 64 && Math.abs(it.y - y) < 20);
    if (isCrowded || (radius < MIN_LABELLED_PX && actor !== hovered)) return;
    labelled.push({ x, y });
    const doing = actor === hovered ? `${entity.archetype} · ${action}` : action;
    const [colour, text] = entity.isPlayer
      ? [look.colour, nameOf(entity.id) ?? ""]
      : [MOOD_COLOURS[mood], doing.replaceAll("_", " ")];
    label(pen, colour, text, x, y + radius * 1.3 + 9);
  });
  pen.globalAlpha = 1;
}

/**
 * Corpses lie under the living, and players stand over the crowd round them.
 * @param {Actor} actor
 */
function layer({ health, entity }) {
  return health === 0 ? 0 : entity.isPlayer ? 2 : 1;
}

/**
 * Who gets a label first. 0 for none.
 * @param {Actor} actor
 * @param {Actor | undefined} hovered
 * @param {Actor | undefined} chosen
 */
function rank(actor, hovered, chosen) {
  const reasons = [
    actor.mood !== "calm" && !actor.isWithPlayers,
    actor.ability !== undefined,
    actor === chosen,
    actor.entity.isPlayer,
    actor === hovered,
  ];
  return reasons.lastIndexOf(true) + 1;
}

/**
 * A circle that fills as the blow comes. Clients are not told its target, so one that is aimed is shown on the
 * nearest opponent.
 * @type {(frame: Frame, figure: Figure) => void}
 */
function drawWindUp({ pen, camera }, { actor: { ability, victimAt }, x, y, radius, actingS }) {
  if (!ability || ability.windup_s === 0 || actingS < 0 || actingS > ability.windup_s + LANDING_S) return;
  const share = Math.min(1, actingS / ability.windup_s);
  pen.globalAlpha *= 1 - Math.max(0, actingS - ability.windup_s) / LANDING_S;
  ring(pen, "#ffffff", 3, x, y, radius * 1.3, -TURN / 4, TURN * (share - 0.25));
  const at = ability.on_self ? { x, y } : victimAt && camera.toScreen(victimAt);
  if (!at) return;
  const reach = ability.radius * camera.pixelsPerM;
  if (reach === 0) return line(pen, `${BAD}55`, 1.5, [x, y, x + (at.x - x) * share, y + (at.y - y) * share]);
  disc(pen, `${BAD}1e`, at.x, at.y, reach);
  disc(pen, share < 1 ? `${BAD}38` : "#ffe0c080", at.x, at.y, reach * share);
  ring(pen, BAD, 2, at.x, at.y, reach);
}

/** @type {(frame: Frame, figure: Figure) => void} */
function drawUnderfoot({ pen, nowMs }, { actor, look, x, y, radius }) {
  const colour = actor.entity.isPlayer ? look.colour : actor.isWithPlayers ? GOOD : MOOD_COLOURS[actor.mood];
  disc(pen, "#04100e40", x + radius * 0.18, y + radius * 0.28, radius * 0.92);
  if (actor.mood === "calm" && !actor.isWithPlayers) return;
  disc(pen, `${colour}22`, x, y, radius * 1.3);
  ring(pen, `${colour}b0`, 1.5, x, y, radius * 1.3);
  if (actor.mood === "rallying") {
    for (const share of [nowMs / 900 % 1, (nowMs / 900 + 0.5) % 1]) {
      pen.globalAlpha = actor.opacity * (1 - share);
      ring(pen, colour, 2, x, y, radius * (1.3 + 4 * share));
    }
  } else if (actor.mood === "fleeing" && actor.isMoving) {
    const [ahead, aside] = [Math.cos(actor.facing) * radius, Math.sin(actor.facing) * radius];
    for (const side of [-0.5, 0, 0.5]) {
      const [tailX, tailY, far] = [x - aside * side, y + ahead * side, side ? 2.3 : 2.9];
      line(pen, `${colour}88`, 1.5, [
        tailX - ahead * 1.7,
        tailY - aside * 1.7,
        tailX - ahead * far,
        tailY - aside * far,
      ]);
    }
  }
}

/** @type {(frame: Frame, figure: Figure) => void} */
function drawBrackets({ pen, nowMs }, { x, y, radius }) {
  for (let n = 0; n < 4; n++) {
    const from = nowMs / 1400 + n * TURN / 4;
    ring(pen, "#ffffff", 2, x, y, radius * 1.3 + 5, from, from + 0.8);
  }
}

/** @type {(frame: Frame, figure: Figure) => void} */
function drawBody(frame, figure) {
  const [{ pen, nowMs, ratio }, { actor, look, x, y, radius, actingS }] = [frame, figure];
  const { entity } = actor;
  if (actor.kind?.projectile) return drawProjectile(frame, figure);
  if (actor.health === 0) pen.globalAlpha *= 0.35;
  if (radius < MIN_FIGURE_PX) {
    if (entity.isPlayer) disc(pen, OUTLINE, x, y, 5.5);
    return disc(
      pen,
      actor.mood === "calm" ? look.colour : MOOD_COLOURS[actor.mood],
      x,
      y,
      entity.isPlayer ? 4 : Math.max(1.6, radius * 0.9),
    );
  }
  const phase = nowMs + Number(entity.id % 997n) * 37;
  const isSwinging = entity.isPlayer && entity.actionIndex === PlayerAction.Swinging && actingS < 2 * SWING_S;
  const swing = Math.max(0, Math.min(1, actingS / (2 * SWING_S)));
  const sway = isSwinging ? Math.sin(swing * TURN) * 0.7 : actor.isMoving ? Math.sin(phase / 70) * 0.1 : 0;
  const lunge = actor.mood === "striking" && !actor.ability && actor.health > 0
    ? Math.max(0, Math.sin(phase / 130)) ** 4 * 0.45
    : 0;
  const [sprite, half] = [spriteOf(look, radius * ratio), radius * REACH];
  pen.save();
  pen.translate(x, y);
  pen.rotate(actor.facing);
  if (isSwinging) {
    ring(
      pen,
      `rgb(255 255 255 / ${1 - swing})`,
      radius * 0.3,
      0,
      0,
      radius * 2.3,
      0.9 - 2.2 * swing,
      1.2 - swing,
    );
  }
  pen.rotate(actor.health > 0 ? sway : 1.2);
  pen.drawImage(sprite, lunge * radius - half, -half, 2 * half, 2 * half);
  if (nowMs - actor.hitAtMs < FLASH_MS) {
    pen.globalCompositeOperation = "lighter";
    pen.drawImage(sprite, lunge * radius - half, -half, 2 * half, 2 * half);
  }
  pen.restore();
  if (actor.health === 0) {
    const arm = radius * 0.35;
    [arm, -arm].forEach((rise) => line(pen, INK, 2.5, [x - arm, y - rise, x + arm, y + rise]));
  } else if (actor.mood === "stunned") {
    for (const angle of [0, 1, 2].map((n) => nowMs / 180 + n * TURN / 3)) {
      label(
        pen,
        GOLD,
        "✦",
        x + Math.cos(angle) * radius,
        y - radius * 0.6 + Math.sin(angle) * radius * 0.4,
        10,
      );
    }
  }
}

/** @type {(frame: Frame, figure: Figure) => void} */
function drawProjectile({ pen, camera }, { actor, x, y }) {
  if (actor.health === 0) return;
  const unit = Math.max(4, camera.pixelsPerM);
  const [ahead, aside] = [Math.cos(actor.facing) * unit, Math.sin(actor.facing) * unit];
  const glow = GLOWS.find(([words]) => words.test(actor.entity.archetype ?? ""))?.[1];
  line(pen, glow ? `${glow}55` : "#ffffff30", unit * (glow ? 0.6 : 0.28), [
    x - ahead * 2.4,
    y - aside * 2.4,
    x,
    y,
  ]);
  line(pen, glow ?? "#fff1c9", unit * (glow ? 0.35 : 0.12), [x - ahead, y - aside, x, y]);
  disc(pen, "#fffbe8", x, y, unit * (glow ? 0.26 : 0.15));
}

/** @type {(frame: Frame, figure: Figure) => void} */
function drawHealth({ pen }, { actor, x, y, radius }) {
  if (actor.health === 1) return;
  const [half, top] = [Math.max(10, radius * 1.1), y - radius * 1.3 - 7];
  line(pen, OUTLINE, 6, [x - half, top, x + half, top]);
  line(pen, healthColour(actor.health), 3.5, [x - half, top, x - half + 2 * half * actor.health, top]);
}

/** @param {number} health */
export function healthColour(health) {
  return health > 0.6 ? GOOD : health > 0.3 ? GOLD : BAD;
}
