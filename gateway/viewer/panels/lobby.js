// The arcade's lobby and scores.

import { byId, counted, make, setText } from "../dom.js";
import { PILOT_COLOURS } from "../draw/arcade.js";

/** @import { Referee, Round } from "../referee.js" */

const TITLES = { won: "Victory", lost: "Game over", abandoned: "Game over" };
const MAX_LISTED = 6;
const MAX_LIVES_SHOWN = 5;

/**
 * @param {Referee} referee
 * @param {number | null} space Where the player is, if this is the arcade.
 */
export function showArcade(referee, space) {
  const { lobby, round } = referee;
  const isPlaying = round?.space === space;
  byId("scores").hidden = !isPlaying;
  byId("lobby").hidden = isPlaying || space !== 0 || !lobby;
  document.body.classList.toggle("in-lobby", !byId("lobby").hidden);
  if (round && isPlaying) showScores(round);
  else if (!byId("lobby").hidden) showLobby(referee);
}

/** @param {number} score */
const digits = (score) => String(score).padStart(6, "0");

/** @param {Round} round */
function showScores({ players, enemies, destroyed }) {
  const pilots = players.filter(({ left }) => !left).map(({ name, seat, score, lives }) => {
    const hearts = "♥".repeat(Math.max(0, Math.min(MAX_LIVES_SHOWN, lives))) || "out";
    const item = make("li", make("span", String(name)), make("b", digits(score)), make("span", hearts));
    item.style.color = PILOT_COLOURS[seat % PILOT_COLOURS.length];
    return item;
  });
  const progress = make("li", make("span", "Destroyed"), make("b", `${destroyed} / ${enemies}`));
  byId("scores").replaceChildren(...pilots, progress);
}

/** @param {Referee} referee */
function showLobby({ lobby, round, isReady }) {
  const { players = [], waiting = 0, starts_in_s: startsInS } = lobby ?? {};
  const text = round?.over
    ? `Score ${digits(round.score)} · ${round.destroyed} of ${round.enemies} destroyed`
    : "One to four pilots. Ready up to fly.";
  setText(byId("lobby-title"), round?.over ? TITLES[round.over] : "Arcade");
  setText(byId("lobby-text"), text);
  setText(byId("ready"), !isReady ? "Ready" : startsInS ? `Take-off in ${startsInS}` : "Waiting");
  byId("ready").ariaPressed = String(isReady);
  const rows = players.slice(0, MAX_LISTED).map(({ name, ready }) =>
    make(ready ? "li.ready" : "li", make("span", String(name)), make("b", ready ? "READY" : "…"))
  );
  const more = waiting > rows.length ? [make("li", `and ${counted(waiting - rows.length, "other")}`)] : [];
  byId("lobby-players").replaceChildren(...rows, ...more);
}
