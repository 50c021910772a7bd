// Draws an NPC's public modifiers, as badges over its head.

import { BAD, font, GOLD, hashText, label, line, OUTLINE } from "./primitives.js";

/** @import { Sprite } from "./actors.js" */
/** @import { Frame } from "./primitives.js" */

/** Any more modifiers are only counted. */
const MAX_BADGES = 3;
const MAX_NAME_LETTERS = 16;
const [HEIGHT_PX, FONT_PX] = [14, 9.5];
/** @type {[RegExp, string][]} A modifier with none of these words in its name gets a colour of its own. */
const COLOURS = [[/burn|rage|bleed/i, BAD], [/bless|shield/i, GOLD], [/slow|frost|chill/i, "#7fd4ff"]];

/** @type {(frame: Frame, sprite: Sprite) => void} */
export function drawBadges({ ctx }, { actor, x, y, radius }) {
  const { modifiers } = actor.entity;
  const badges = modifiers.slice(0, MAX_BADGES).map(({ name, stacks }) => ({
    text: shortened(name.replaceAll("_", " ")) + (stacks > 1 ? ` ×${stacks}` : ""),
    colour: COLOURS.find(([words]) => words.test(name))?.[1] ??
      `hsl(${Math.round(hashText(name) * 360)} 85% 76%)`,
  }));
  if (modifiers.length > MAX_BADGES) {
    badges.push({ text: `+${modifiers.length - MAX_BADGES}`, colour: "#ffffff" });
  }
  ctx.save();
  [ctx.lineCap, ctx.font] = ["round", font(FONT_PX)];
  badges.forEach(({ text, colour }, n) => {
    const [half, middle] = [ctx.measureText(text).width / 2 - 1, y - radius * 1.3 - 19 - n * (HEIGHT_PX + 2)];
    line(ctx, colour, HEIGHT_PX + 1, [x - half, middle, x + half, middle]);
    line(ctx, OUTLINE, HEIGHT_PX - 1, [x - half, middle, x + half, middle]);
    label(ctx, colour, text, x, middle, FONT_PX);
  });
  ctx.restore();
}

/** @param {string} name */
function shortened(name) {
  const letters = [...name];
  return letters.length > MAX_NAME_LETTERS ? `${letters.slice(0, MAX_NAME_LETTERS - 1).join("")}…` : name;
}
