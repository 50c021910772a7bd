// Draws NPCs, players and projectiles: what is under their feet, then their bodies, then what is over their heads.

import { PlayerAction } from "../referee.js";
import { drawBadges } from "./badges.js";
import { FOCUS_PLAYER, imageOf, OTHER_PLAYER, SPRITE_EXTENT, styleOf } from "./sprites.js";
import { BAD, disc, GOLD, GOOD, INK, label, line, OUTLINE, ring, TAU } from "./primitives.js";

/** @import { Actor, Mood } from "../actor.js" */
/** @import { SpriteStyle } from "./sprites.js" */
/** @import { Frame } from "./primitives.js" */

const SPRITE_SCALE = 1.15;
/** A sprite with a smaller radius is drawn as a dot. */
const MIN_SPRITE_PX = 4;
const MIN_LABELLED_PX = 8;
/** More labels would hide the fight. */
const MAX_LABELS = 12;
const MAX_BADGED = 40;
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

/** @typedef {{ actor: Actor, style: SpriteStyle, x: number, y: number, radius: number, actionAgeS: number }} Sprite */

/**
 * @param {Frame} frame
 * @param {Actor} actor
 * @returns {Sprite}
 */
export function placeSprite({ camera, actors, nowMs }, actor) {
  const { entity, kind, at } = actor;
  const style = entity.isPlayer
    ? (actor === actors.focusPlayer ? FOCUS_PLAYER : OTHER_PLAYER)
    : styleOf(entity.archetype ?? "");
  const radius = Math.max(style.radiusM * SPRITE_SCALE, kind?.radius ?? 0) * camera.pixelsPerM;
  const ticks = actors.client.worldTime(nowMs) - entity.actionSince;
  return {
    actor,
    style,
    ...camera.toScreen(at),
    radius,
    actionAgeS: ticks / (actors.client.welcome?.tickRate ?? 1),
  };
}

/**
 * @param {Frame} frame
 * @param {object} marks
 * @param {Actor | undefined} marks.selected
 * @param {Actor | undefined} marks.hovered
 * @param {(player: bigint) => string | undefined} marks.nameOf
 */
export function drawActors(frame, { selected, hovered, nameOf }) {
  const { ctx, camera, actors } = frame;
  const margin = 12 * camera.pixelsPerM;
  const sprites = [...actors.byEntity.values()].map((actor) => placeSprite(frame, actor))
    .filter(({ x, y }) =>
      x > -margin && y > -margin && x < camera.width + margin && y < camera.height + margin
    )
    .sort((a, b) => layer(a.actor) - layer(b.actor) || a.y - b.y);
  const living = sprites.filter(({ actor, radius }) =>
    actor.health > 0 && !actor.kind?.projectile && radius >= MIN_SPRITE_PX
  );
  /** @type {(some: Sprite[], draw: (frame: Frame, sprite: Sprite) => void) => void} */
  const each = (some, draw) =>
    some.forEach((sprite) => {
      ctx.globalAlpha = sprite.actor.opacity;
      draw(frame, sprite);
    });
  each(living, drawWindUp);
  each(living, drawUnderfoot);
  each(living.filter(({ actor }) => actor === selected || actor === hovered), drawTarget);
  each(sprites.filter(({ actor }) => actor === selected || actor === hovered), drawBrackets);
  each(sprites, drawBody);
  each(living, drawHealth);
  const modified = living.filter(({ actor, radius }) =>
    actor.entity.modifiers.length > 0 && radius >= MIN_LABELLED_PX
  );
  each(modified.slice(0, MAX_BADGED), drawBadges);

  /** @type {{ x: number, y: number }[]} */
  const labelled = [];
  const byRank = living.toSorted((a, b) =>
    rank(b.actor, hovered, selected) - rank(a.actor, hovered, selected)
  );
  each(
    byRank.filter(({ actor }) => rank(actor, hovered, selected) > 0),
    (_, { actor, style, x, y, radius }) => {
      const { entity, mood, action = "" } = actor;
      const isCrowded = labelled.length >= MAX_LABELS ||
        labelled.some((it) => Math.abs(it.x - x) < 64 && Math.abs(it.y - y) < 20);
      if (isCrowded || (radius < MIN_LABELLED_PX && actor !== hovered)) return;
      labelled.push({ x, y });
      const doing = actor === hovered ? `${entity.archetype} · ${action}` : action;
      const [colour, text] = entity.isPlayer
        ? [style.colour, nameOf(entity.id) ?? ""]
        : [MOOD_COLOURS[mood], doing.replaceAll("_", " ")];
      label(ctx, colour, text, x, y + radius * 1.3 + 9);
    },
  );
  ctx.globalAlpha = 1;
}

/**
 * Other floors are under the shown floor, corpses lie under the living, and players stand over the crowd round them.
 * @param {Actor} actor
 */
function layer({ health, entity, isOnShownFloor }) {
  return !isOnShownFloor ? -1 : health === 0 ? 0 : entity.isPlayer ? 2 : 1;
}

/**
 * An actor's priority for a label, or 0 for no label.
 * @param {Actor} actor
 * @param {Actor | undefined} hovered
 * @param {Actor | undefined} selected
 */
function rank(actor, hovered, selected) {
  const reasons = [
    actor.mood !== "calm" && !actor.isWithPlayers,
    actor.ability !== undefined,
    actor === selected,
    actor.entity.isPlayer,
    actor === hovered,
  ];
  return reasons.lastIndexOf(true) + 1;
}

/**
 * Draws a ring that closes during an ability's wind-up, and the radius of an ability that is centred on the NPC.
 * @type {(frame: Frame, sprite: Sprite) => void}
 */
function drawWindUp({ ctx, camera }, { actor: { ability }, x, y, radius, actionAgeS }) {
  if (!ability || ability.windup_s === 0 || actionAgeS < 0 || actionAgeS > ability.windup_s + LANDING_S) {
    return;
  }
  const fraction = Math.min(1, actionAgeS / ability.windup_s);
  ctx.globalAlpha *= 1 - Math.max(0, actionAgeS - ability.windup_s) / LANDING_S;
  ring(ctx, "#ffffff", 3, x, y, radius * 1.3, -TAU / 4, TAU * (fraction - 0.25));
  if (!ability.on_self || ability.radius === 0) return;
  const reach = ability.radius * camera.pixelsPerM;
  disc(ctx, `${BAD}1e`, x, y, reach);
  disc(ctx, fraction < 1 ? `${BAD}38` : "#ffe0c080", x, y, reach * fraction);
  ring(ctx, BAD, 2, x, y, reach);
}

/**
 * Draws a line to the NPC's target, and crosshairs round the target.
 * @type {(frame: Frame, sprite: Sprite) => void}
 */
function drawTarget(frame, from) {
  const [{ ctx, actors }, { target }] = [frame, from.actor.entity];
  const victim = target && actors.find(target.id, target.isPlayer);
  if (!victim) return;
  const { x, y, radius } = placeSprite(frame, victim);
  const reach = radius * 1.3 + 5;
  line(ctx, `${BAD}cc`, 2.5, [from.x, from.y, x, y]);
  ring(ctx, BAD, 2, x, y, reach);
  for (const [alongX, alongY] of [[1, 0], [0, 1], [-1, 0], [0, -1]]) {
    line(ctx, BAD, 2, [reach - 3, reach + 6].flatMap((far) => [x + alongX * far, y + alongY * far]));
  }
}

/** @type {(frame: Frame, sprite: Sprite) => void} */
function drawUnderfoot({ ctx, nowMs }, { actor, style, x, y, radius }) {
  const colour = actor.entity.isPlayer ? style.colour : actor.isWithPlayers ? GOOD : MOOD_COLOURS[actor.mood];
  disc(ctx, "#04100e40", x + radius * 0.18, y + radius * 0.28, radius * 0.92);
  if (actor.mood === "calm" && !actor.isWithPlayers) return;
  disc(ctx, `${colour}22`, x, y, radius * 1.3);
  ring(ctx, `${colour}b0`, 1.5, x, y, radius * 1.3);
  if (actor.mood === "rallying") {
    for (const fraction of [nowMs / 900 % 1, (nowMs / 900 + 0.5) % 1]) {
      ctx.globalAlpha = actor.opacity * (1 - fraction);
      ring(ctx, colour, 2, x, y, radius * (1.3 + 4 * fraction));
    }
  } else if (actor.mood === "fleeing" && actor.isMoving) {
    const [ahead, aside] = [Math.cos(actor.facing) * radius, Math.sin(actor.facing) * radius];
    for (const side of [-0.5, 0, 0.5]) {
      const [tailX, tailY, far] = [x - aside * side, y + ahead * side, side ? 2.3 : 2.9];
      line(ctx, `${colour}88`, 1.5, [
        tailX - ahead * 1.7,
        tailY - aside * 1.7,
        tailX - ahead * far,
        tailY - aside * far,
      ]);
    }
  }
}

/** @type {(frame: Frame, sprite: Sprite) => void} */
function drawBrackets({ ctx, nowMs }, { x, y, radius }) {
  for (let n = 0; n < 4; n++) {
    const from = nowMs / 1400 + n * TAU / 4;
    ring(ctx, "#ffffff", 2, x, y, radius * 1.3 + 5, from, from + 0.8);
  }
}

/** @type {(frame: Frame, sprite: Sprite) => void} */
function drawBody(frame, sprite) {
  const [{ ctx, nowMs, ratio }, { actor, style, x, y, radius, actionAgeS }] = [frame, sprite];
  const { entity } = actor;
  if (actor.kind?.projectile) return drawProjectile(frame, sprite);
  if (actor.health === 0) ctx.globalAlpha *= 0.35;
  if (radius < MIN_SPRITE_PX) {
    if (entity.isPlayer) disc(ctx, OUTLINE, x, y, 5.5);
    return disc(
      ctx,
      actor.mood === "calm" ? style.colour : MOOD_COLOURS[actor.mood],
      x,
      y,
      entity.isPlayer ? 4 : Math.max(1.6, radius * 0.9),
    );
  }
  const phase = nowMs + Number(entity.id % 997n) * 37;
  const isSwinging = entity.isPlayer && entity.actionIndex === PlayerAction.Swinging &&
    actionAgeS < 2 * SWING_S;
  const swing = Math.max(0, Math.min(1, actionAgeS / (2 * SWING_S)));
  const sway = isSwinging ? Math.sin(swing * TAU) * 0.7 : actor.isMoving ? Math.sin(phase / 70) * 0.1 : 0;
  const lunge = actor.mood === "striking" && !actor.ability && actor.health > 0
    ? Math.max(0, Math.sin(phase / 130)) ** 4 * 0.45
    : 0;
  const [image, half] = [imageOf(style, radius * ratio), radius * SPRITE_EXTENT];
  ctx.save();
  ctx.translate(x, y);
  ctx.rotate(actor.facing);
  if (isSwinging) {
    ring(
      ctx,
      `rgb(255 255 255 / ${1 - swing})`,
      radius * 0.3,
      0,
      0,
      radius * 2.3,
      0.9 - 2.2 * swing,
      1.2 - swing,
    );
  }
  ctx.rotate(actor.health > 0 ? sway : 1.2);
  ctx.drawImage(image, lunge * radius - half, -half, 2 * half, 2 * half);
  if (nowMs - actor.hitAtMs < FLASH_MS) {
    ctx.globalCompositeOperation = "lighter";
    ctx.drawImage(image, lunge * radius - half, -half, 2 * half, 2 * half);
  }
  if (actor.activity && actor.health > 0) {
    ctx.globalCompositeOperation = "source-over";
    ctx.lineCap = ctx.lineJoin = "round";
    ctx.scale(radius, radius);
    actor.activity(ctx, phase / 1000, actor.facing);
  }
  ctx.restore();
  if (actor.health === 0) {
    const arm = radius * 0.35;
    [arm, -arm].forEach((rise) => line(ctx, INK, 2.5, [x - arm, y - rise, x + arm, y + rise]));
  } else if (actor.mood === "stunned") {
    for (const angle of [0, 1, 2].map((n) => nowMs / 180 + n * TAU / 3)) {
      label(
        ctx,
        GOLD,
        "✦",
        x + Math.cos(angle) * radius,
        y - radius * 0.6 + Math.sin(angle) * radius * 0.4,
        10,
      );
    }
  }
}

/** @type {(frame: Frame, sprite: Sprite) => void} */
function drawProjectile({ ctx, camera }, { actor, x, y }) {
  if (actor.health === 0) return;
  const unit = Math.max(4, camera.pixelsPerM);
  const [ahead, aside] = [Math.cos(actor.facing) * unit, Math.sin(actor.facing) * unit];
  const glow = GLOWS.find(([words]) => words.test(actor.entity.archetype ?? ""))?.[1];
  line(ctx, glow ? `${glow}55` : "#ffffff30", unit * (glow ? 0.6 : 0.28), [
    x - ahead * 2.4,
    y - aside * 2.4,
    x,
    y,
  ]);
  line(ctx, glow ?? "#fff1c9", unit * (glow ? 0.35 : 0.12), [x - ahead, y - aside, x, y]);
  disc(ctx, "#fffbe8", x, y, unit * (glow ? 0.26 : 0.15));
}

/** @type {(frame: Frame, sprite: Sprite) => void} */
function drawHealth({ ctx }, { actor, x, y, radius }) {
  if (actor.health === 1) return;
  const [half, top] = [Math.max(10, radius * 1.1), y - radius * 1.3 - 7];
  line(ctx, OUTLINE, 6, [x - half, top, x + half, top]);
  line(ctx, healthColour(actor.health), 3.5, [x - half, top, x - half + 2 * half * actor.health, top]);
}

/** @param {number} health */
export function healthColour(health) {
  return health > 0.6 ? GOOD : health > 0.3 ? GOLD : BAD;
}
