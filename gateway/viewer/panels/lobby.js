// The arcade's lobby and scores.

import { byId, make, setText } from "../dom.js";
import { PILOT_COLOURS } from "../draw/arcade.js";

/** @import { Player, Referee } from "../referee.js" */

const TEXTS = {
  lobby: ["Arcade", "Up to four pilots. The game starts when all are ready."],
  playing: ["", ""],
  over: ["Game over", "Ready up to fly again."],
};

/**
 * @param {Referee} referee
 * @param {boolean} isShown
 */
export function showLobby({ phase, players, isReady }, isShown) {
  byId("lobby").hidden = !isShown || phase === "playing";
  byId("scores").hidden = !isShown || phase !== "playing";
  document.body.classList.toggle("in-lobby", !byId("lobby").hidden);
  if (!isShown) return;
  setText(byId("lobby-title"), TEXTS[phase][0]);
  setText(byId("lobby-text"), TEXTS[phase][1]);
  setText(byId("ready"), isReady ? "Waiting for the others" : "Ready");
  byId("ready").ariaPressed = String(isReady);
  /** @param {Player} player */
  const standing = ({ score, ready }) =>
    ready && phase !== "playing" ? "READY" : phase === "lobby" ? "…" : String(score).padStart(6, "0");
  const rows = players.map((player, n) => {
    const row = make("li", make("span", player.name), make("b", standing(player)));
    row.style.color = PILOT_COLOURS[n % PILOT_COLOURS.length];
    return row;
  });
  byId(phase === "playing" ? "scores" : "lobby-players").replaceChildren(...rows);
}
