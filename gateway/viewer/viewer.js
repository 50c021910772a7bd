// Joins the player, the panels and the stage to one another.

import { Client, CloseCode } from "../../sdk/js/throng.js";
import { Cast } from "./cast.js";
import { Cluster } from "./cluster.js";
import { Controls } from "./controls.js";
import { byId, setText } from "./dom.js";
import { repeat } from "./gateway.js";
import { Atlas } from "./land.js";
import { ClusterPanel } from "./panels/cluster.js";
import { ExplanationPanel } from "./panels/explanation.js";
import { Hints } from "./panels/hints.js";
import { Hud } from "./panels/hud.js";
import { showArcade } from "./panels/lobby.js";
import { tell } from "./panels/notices.js";
import { showPackets } from "./panels/packets.js";
import { Stage } from "./stage.js";

/** @import { Closed } from "../../sdk/js/throng.js" */
/** @import { Spot } from "./camera.js" */
/** @import { Gateway } from "./gateway.js" */

const PICK_RADIUS_PX = 26;
/** With no mouse to aim, a shot goes at the nearest NPC within this. */
const AUTO_AIM_M = 25;
/** After a stall, animations move on by no more. */
const LONGEST_FRAME_MS = 200;
const BREATHER_MS = 100;
const TEXT_PERIOD_MS = 100;
/** A narrower window starts with the cluster's panel shut. */
const ROOMY_PX = 1000;

export class Viewer {
  stage = new Stage();
  #hud = new Hud();
  /** Why the client that is shown is not connected. */
  #trouble = "Connecting";
  #gateway;
  #name;
  #controls;
  #hints;
  #ownCast;

  /**
   * @param {Gateway} gateway
   * @param {string} name The player's.
   */
  constructor(gateway, name) {
    this.#gateway = gateway;
    this.#name = name;
    this.#hints = new Hints(gateway.access);
    this.atlas = new Atlas(gateway);
    this.cluster = new Cluster(gateway, tell);
    this.client = new Client({ gateway: gateway.url, ticket: gateway.playerTickets(name) });
    /** The player's own, or that of the client whom it is watching. */
    this.cast = this.#ownCast = this.#castOf(this.client);
    this.panel = new ClusterPanel(gateway, this.cluster, (player) => this.#watch(player));
    this.mind = new ExplanationPanel(gateway, {
      nameOf: ({ id, is_player }) =>
        is_player
          ? this.nameOf(BigInt(id)) || `player ${id}`
          : this.cast.find(BigInt(id))?.entity.archetype ?? `NPC ${id}`,
      secondsSince: (tick) =>
        Math.max(0, this.client.worldTime() - tick) / (this.client.welcome?.tickRate ?? 1),
    });
    this.#controls = new Controls(this.stage.camera, {
      pick: (spot) => this.#pick(spot),
      key: (code) => this.#handleKey(code),
      change: () => this.#steer(),
    });
    // The gateway may have restarted with other flags.
    this.client.on("welcome", () => gateway.refreshAccess().catch(() => {}));
    byId("minimap").onclick = () => this.#handleKey("KeyM");
    byId("ready").onclick = () => this.#handleKey("Enter");
  }

  get referee() {
    return this.#ownCast.referee;
  }

  get isArcade() {
    return this.atlas.world.mode === "arcade";
  }

  get chosen() {
    return this.mind.npc === null ? undefined : this.cast.find(this.mind.npc);
  }

  get hovered() {
    return this.#controls.pointer ? this.#npcAt(this.#controls.pointer) : undefined;
  }

  /** @param {bigint} player */
  nameOf(player) {
    if (player === this.client.welcome?.player) return this.#name;
    return this.referee.names.get(String(player)) ??
      this.cluster.status?.clients.find(({ id }) => id === String(player))?.name;
  }

  run() {
    const [gateway, { cluster, panel }] = [this.#gateway, this];
    /** @type {(pauseMs: number, work: () => unknown) => void} */
    const asAdmin = (pauseMs, work) =>
      void repeat(pauseMs, () => gateway.access.admin && this.client.isConnected && work());
    asAdmin(250, () => cluster.refresh().then(() => panel.update(this.client.welcome?.player)));
    asAdmin(300, () => this.mind.refresh());
    asAdmin(
      700,
      () =>
        panel.overlays.has("quadtree") && cluster.inspect(this.stage.camera, this.cast.client.view.space?.id),
    );
    asAdmin(300, () => {
      const player = this.cast.follows ??
        (panel.overlays.has("packets") ? this.client.welcome?.player : undefined);
      return showPackets(gateway, player, this.client.worldTime());
    });
    repeat(2000, () => this.#fetchLand());
    repeat(TEXT_PERIOD_MS, () => this.#showText());
    panel.setOpen(false);
    this.#fetchFirstWorld();
    this.#animate();
  }

  async #animate() {
    for (let drawnMs = performance.now();;) {
      const nowMs = await new Promise(requestAnimationFrame);
      const elapsedMs = Math.max(0, Math.min(LONGEST_FRAME_MS, nowMs - drawnMs));
      drawnMs = nowMs;
      try {
        new Set([this.#ownCast, this.cast]).forEach((cast) => cast.update(nowMs, elapsedMs));
        this.stage.draw(this, nowMs, elapsedMs);
        this.#steer();
      } catch (error) {
        reportError(error);
      }
      // Browsers put frames first, so a machine that cannot keep up would leave packets waiting.
      if (elapsedMs === LONGEST_FRAME_MS) await new Promise((resolve) => setTimeout(resolve, BREATHER_MS));
    }
  }

  /** The arcade needs the whole screen, so the panel waits to hear which world this is. */
  async #fetchFirstWorld() {
    const { mode } = await this.#gateway.poll("viewer/world");
    if (this.#gateway.access.admin && mode !== "arcade" && innerWidth >= ROOMY_PX) this.panel.setOpen(true);
  }

  #fetchLand() {
    const { view: { space }, isConnected } = this.cast.client;
    return isConnected && space && this.atlas.follow(space);
  }

  /**
   * @param {Client} client
   * @param {bigint} [follows]
   */
  #castOf(client, follows) {
    client.on("space", () => this.#fetchLand());
    client.on("closed", (closed) => this.#trouble = describe(closed));
    return new Cast(client, this.atlas, follows);
  }

  /** @param {bigint | null} player */
  #watch(player) {
    if (this.cast !== this.#ownCast) this.cast.client.close();
    this.cast = player === null ? this.#ownCast : this.#castOf(
      new Client({ gateway: this.#gateway.url, ticket: this.#gateway.followerTickets(player) }),
      player,
    );
    this.#trouble = "Connecting";
    this.mind.close();
    this.#fetchLand();
  }

  /** @param {Spot} spot In pixels. */
  #npcAt(spot) {
    const { camera } = this.stage;
    return this.cast.npcNear(camera.toWorld(spot), Math.max(1.5, PICK_RADIUS_PX / camera.pixelsPerM));
  }

  /** @param {Spot} spot */
  #pick(spot) {
    const { entity } = this.#npcAt(spot) ?? {};
    if (!entity) return;
    this.#hints.done("attack");
    // In the arcade a click is a shot, so it explains only for one who has the panel open.
    const wantsMind = this.#gateway.access.admin && (!this.isArcade || !byId("cluster").hidden);
    if (wantsMind) this.mind.open(entity.id, entity.archetype ?? "");
  }

  /** @param {string} code */
  #handleKey(code) {
    if (code === "Escape") this.mind.close();
    if (code === "Enter" && !byId("lobby").hidden) this.referee.isReady = !this.referee.isReady;
    if (code !== "KeyM") return;
    this.stage.camera.showsAll = !this.stage.camera.showsAll;
    this.#hints.done("map");
  }

  #steer() {
    const [{ pointer, direction, pressed }, { hero }] = [this.#controls, this.#ownCast];
    if (this.cast !== this.#ownCast) return this.client.setInput({});
    const [attacks, shoots] = [pressed.includes("attack"), pressed.includes("shoot")];
    const at = hero?.at ?? { x: 0, y: 0 };
    const victim = pointer ? this.hovered : shoots ? this.cast.npcNear(at, AUTO_AIM_M) : undefined;
    const aimedAt = (victim?.isFoe ? victim.at : null) ?? (pointer && this.stage.camera.toWorld(pointer));
    const heading = aimedAt ? Math.atan2(aimedAt.y - at.y, aimedAt.x - at.x) : hero?.heading ?? 0;
    if (hero && (attacks || shoots)) hero.heading = heading;
    if (direction.x || direction.y) this.#hints.done("move");
    const [target, aim] = [victim?.isFoe ? victim.entity.id : 0n, {
      x: Math.cos(heading),
      y: Math.sin(heading),
    }];
    this.client.setInput(this.referee.input({ direction, pressed, target, aim }));
  }

  #showText() {
    const { client, cast, referee, isArcade } = this;
    document.body.classList.toggle("arcade", isArcade);
    document.body.classList.toggle("watching", cast !== this.#ownCast);
    setText(byId("world-name"), this.atlas.world.name);
    this.#hud.showLink(cast.client, performance.now());
    this.#hud.showPlayer(this.#name, client.player?.health, referee.score);
    showArcade(cast.referee, isArcade && cast.client.isConnected ? cast.client.view.space?.id ?? null : null);
    byId("touch-shoot").hidden = !referee.canShoot;
    byId("touch-use").hidden = !this.#isAtDoor;
    setText(byId("touch-attack"), isArcade ? "Fire" : "Attack");
    if (this.cluster.killed.size > 0) this.#hints.done("kill");
    this.#hints.update(TEXT_PERIOD_MS, this.#situation());
  }

  get #isAtDoor() {
    const { hero } = this.#ownCast;
    return Boolean(hero && this.atlas.land?.hasDoorNear(hero.at));
  }

  /** What matters more than a hint, if anything does. */
  #situation() {
    const { client, follows, hero } = this.cast;
    if (!client.isConnected) return this.#trouble;
    if (follows) return `Seeing as ${this.nameOf(follows) || `player ${follows}`}`;
    if (this.isArcade) return innerHeight > innerWidth ? "Turn the screen sideways for a larger view" : "";
    if (!hero) return "Waiting for the game server to place you";
    if (hero.health === 0) return "You have fallen, and will be back in a moment";
    return this.#isAtDoor && !matchMedia("(pointer: coarse)").matches ? "E opens or shuts the door" : null;
  }
}

/** @param {Closed} closed */
function describe({ code, reason, willRetry }) {
  if (code === CloseCode.Replaced) return "Playing in another tab. Reload to play here";
  return willRetry ? `Reconnecting: ${reason}` : `Disconnected: ${reason}`;
}
