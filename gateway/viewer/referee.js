// What the viewer and the stock game server say to each other. Any other game server's messages are ignored.

/** @import { Input } from "../../sdk/js/throng.js" */
/** @import { Spot } from "./camera.js" */

export const PlayerAction = Object.freeze({ Standing: 0, Walking: 1, Swinging: 2, Dead: 3 });
const [ATTACK, SHOOT, READY] = [1, 2, 4];

/** @typedef {{ id: string, name: string, score: number, ready: boolean }} Player */

export class Referee {
  score = 0;
  /** @type {Player[]} */
  players = [];
  /** @type {"lobby" | "playing" | "over"} Only in the arcade. */
  phase = "lobby";
  isReady = false;

  /** @param {Uint8Array} payload */
  handleMessage(payload) {
    const { score, players, phase } = parse(payload);
    if (typeof score === "number") this.score = score;
    if (["lobby", "playing", "over"].includes(phase)) this.phase = phase;
    if (this.phase === "playing") this.isReady = false;
    if (!Array.isArray(players)) return;
    this.players = players.map((player) => ({
      id: String(player?.id),
      name: String(player?.name ?? ""),
      score: Number(player?.score ?? 0),
      ready: player?.ready === true,
    }));
  }

  /** @param {bigint} player */
  nameOf(player) {
    return this.players.find(({ id }) => id === String(player))?.name;
  }

  /**
   * @param {{ direction: Spot, attacks: boolean, shoots: boolean, target: bigint, aim: Spot }} wishes
   * @returns {Input}
   */
  input({ direction, attacks, shoots, target, aim }) {
    const payload = new DataView(new ArrayBuffer(8));
    payload.setFloat32(0, aim.x, true);
    payload.setFloat32(4, aim.y, true);
    return {
      ...direction,
      buttons: (attacks ? ATTACK : 0) | (shoots ? SHOOT : 0) | (this.isReady ? READY : 0),
      target: attacks || shoots ? target : 0n,
      payload: shoots ? new Uint8Array(payload.buffer) : undefined,
    };
  }
}

/** @param {Uint8Array} payload */
function parse(payload) {
  try {
    return JSON.parse(new TextDecoder().decode(payload)) ?? {};
  } catch {
    return {};
  }
}
