// Connects the player's client, the panels and the renderer.

import { Client, CloseCode } from "../../sdk/js/throng.js";
import { Actors } from "./actors.js";
import { Builder } from "./builder.js";
import { Cluster } from "./cluster.js";
import { Controls } from "./controls.js";
import { byId, setText } from "./dom.js";
import { repeat } from "./gateway.js";
import { MapLoader } from "./map.js";
import { ClusterPanel } from "./panels/cluster.js";
import { ExplanationPanel } from "./panels/explanation.js";
import { FloorPicker } from "./panels/floors.js";
import { Hints } from "./panels/hints.js";
import { Hud } from "./panels/hud.js";
import { showArcade } from "./panels/lobby.js";
import { notify } from "./panels/notices.js";
import { showPackets } from "./panels/packets.js";
import { SiegePanel } from "./panels/siege.js";
import { Renderer } from "./renderer.js";

/** @import { Closed } from "../../sdk/js/throng.js" */
/** @import { Point } from "./camera.js" */
/** @import { Gateway } from "./gateway.js" */

const PICK_RADIUS_PX = 26;
/** Without a mouse, a shot is aimed at the nearest NPC within this distance. */
const AUTO_AIM_M = 25;
/** After a stall, animations advance by at most this long. */
const LONGEST_FRAME_MS = 200;
const SLOW_FRAME_PAUSE_MS = 100;
const TEXT_PERIOD_MS = 100;
const FLOOR_LIST_PERIOD_MS = 1000;
/** In a narrower window, the cluster panel starts closed. */
const MIN_WIDTH_FOR_PANEL_PX = 1000;

export class Viewer {
  renderer = new Renderer();
  #hud = new Hud();
  #floorPicker = new FloorPicker();
  /** Why the client that is shown is not connected. */
  #errorText = "Connecting";
  #gateway;
  #name;
  #controls;
  #hints;
  #ownActors;
  #siegePanel;

  /**
   * @param {Gateway} gateway
   * @param {string} name The player's name.
   */
  constructor(gateway, name) {
    this.#gateway = gateway;
    this.#name = name;
    this.#hints = new Hints(gateway.access);
    this.mapLoader = new MapLoader(gateway);
    this.cluster = new Cluster(gateway, notify);
    this.client = new Client({
      gateway: gateway.url,
      ticket: gateway.playerTickets(name),
      nativeCoordinates: true,
    });
    /** The actors in the shown view: the player's own view, or the view of the watched client. */
    this.actors = this.#ownActors = this.#actorsOf(this.client);
    this.builder = new Builder(this.#ownActors, this.mapLoader);
    this.#siegePanel = new SiegePanel(this.builder);
    this.panel = new ClusterPanel(gateway, this.cluster, (player) => this.#watch(player));
    this.explanationPanel = new ExplanationPanel(gateway, {
      nameOf: ({ id, is_player }) =>
        is_player
          ? this.nameOf(BigInt(id)) || `player ${id}`
          : this.actors.find(BigInt(id))?.entity.archetype ?? `NPC ${id}`,
      actorOf: (npc) => this.actors.find(npc),
      secondsSince: (tick) =>
        Math.max(0, this.client.worldTime() - tick) / (this.client.welcome?.tickRate ?? 1),
    });
    this.#controls = new Controls(this.renderer.camera, {
      pick: (point) => this.#pick(point),
      key: (code) => this.#handleKey(code),
      change: () => this.#sendInput(),
    });
    // The gateway may have restarted with other flags.
    this.client.on("welcome", () => gateway.refreshAccess().catch(() => {}));
    byId("minimap").onclick = () => this.#handleKey("KeyM");
    byId("ready").onclick = () => this.#handleKey("Enter");
  }

  get referee() {
    return this.#ownActors.referee;
  }

  get isArcade() {
    return this.mapLoader.world.mode === "arcade";
  }

  /** The time of day in hours, or `null` if the game server has no days. */
  get hour() {
    return this.referee.hourAt(this.client.worldTime(), this.client.welcome?.tickRate ?? 1);
  }

  /** Whether clicks build, instead of attacking. */
  get isBuilding() {
    return this.builder.isActive && this.actors === this.#ownActors;
  }

  /** Where the mouse is, in pixels. */
  get pointer() {
    return this.#controls.pointer;
  }

  get selected() {
    return this.explanationPanel.npc === null ? undefined : this.actors.find(this.explanationPanel.npc);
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
    asAdmin(300, () => this.explanationPanel.refresh());
    asAdmin(
      700,
      () =>
        panel.overlays.has("quadtree") &&
        cluster.inspect(this.renderer.camera, this.actors.client.view.space?.id),
    );
    asAdmin(300, () => {
      const player = this.actors.follows ??
        (panel.overlays.has("packets") ? this.client.welcome?.player : undefined);
      return showPackets(gateway, player, this.client.worldTime());
    });
    repeat(2000, () => this.#fetchMap());
    repeat(TEXT_PERIOD_MS, () => this.#showText());
    repeat(
      FLOOR_LIST_PERIOD_MS,
      () => this.#floorPicker.update(this.mapLoader.gameMap?.level, this.actors.focusPlayer?.at),
    );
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
        const level = this.mapLoader.gameMap?.level;
        if (level) this.#floorPicker.cut(level, this.actors.focusPlayer?.at);
        new Set([this.#ownActors, this.actors]).forEach((actors) => actors.update(nowMs, elapsedMs));
        this.renderer.draw(this, nowMs, elapsedMs);
        this.#sendInput();
      } catch (error) {
        reportError(error);
      }
      // Browsers prioritise frames, so pause on a slow machine to let waiting packets be handled.
      if (elapsedMs === LONGEST_FRAME_MS) {
        await new Promise((resolve) => setTimeout(resolve, SLOW_FRAME_PAUSE_MS));
      }
    }
  }

  /** Opens the cluster panel once the world is known not to be the arcade or a siege, which need the whole screen. */
  async #fetchFirstWorld() {
    const { mode } = await this.#gateway.poll("viewer/world");
    // Region borders would be drawn across the fort.
    if (mode === "siege") this.panel.turnOffOverlays();
    if (
      this.#gateway.access.admin && mode !== "arcade" && mode !== "siege" &&
      innerWidth >= MIN_WIDTH_FOR_PANEL_PX
    ) {
      this.panel.setOpen(true);
    }
  }

  #fetchMap() {
    const { view: { space }, isConnected } = this.actors.client;
    return isConnected && space && this.mapLoader.follow(space);
  }

  /**
   * @param {Client} client
   * @param {bigint} [follows]
   */
  #actorsOf(client, follows) {
    client.on("space", () => this.#fetchMap());
    client.on("closed", (closed) => this.#errorText = describe(closed));
    return new Actors(client, this.mapLoader, follows);
  }

  /** @param {bigint | null} player */
  #watch(player) {
    if (this.actors !== this.#ownActors) this.actors.client.close();
    this.actors = player === null ? this.#ownActors : this.#actorsOf(
      new Client({
        gateway: this.#gateway.url,
        ticket: this.#gateway.followerTickets(player),
        nativeCoordinates: true,
      }),
      player,
    );
    this.#errorText = "Connecting";
    this.explanationPanel.close();
    this.#fetchMap();
  }

  /** @param {Point} point In pixels. */
  #npcAt(point) {
    const { camera } = this.renderer;
    return this.actors.npcNear(camera.toWorld(point), Math.max(1.5, PICK_RADIUS_PX / camera.pixelsPerM));
  }

  /** @param {Point} point */
  #pick(point) {
    const { builder } = this;
    if (this.isBuilding && builder.tool) {
      return builder.request(builder.tool, builder.cellAt(this.renderer.camera.toWorld(point)));
    }
    const { entity } = this.#npcAt(point) ?? {};
    if (!entity) return;
    this.#hints.done("attack");
    // In the arcade and a siege clicks come fast, so they open the explanation only if the cluster panel is open.
    const isBusy = this.isArcade || this.referee.siegeRules !== null;
    const wantsExplanation = this.#gateway.access.admin && (!isBusy || !byId("cluster").hidden);
    if (wantsExplanation) this.explanationPanel.open(entity.id, entity.archetype ?? "");
  }

  /** @param {string} code */
  #handleKey(code) {
    if (code === "Escape") this.explanationPanel.close();
    if (code === "Enter" && !byId("lobby").hidden) this.referee.isReady = !this.referee.isReady;
    if (code === "PageUp" || code === "PageDown") this.#floorPicker.step(code === "PageUp" ? 1 : -1);
    if (code === "Home") this.#floorPicker.follow();
    this.#siegePanel.handleKey(code);
    if (code !== "KeyM") return;
    this.renderer.camera.showsAll = !this.renderer.camera.showsAll;
    this.#hints.done("map");
  }

  #sendInput() {
    const [{ pointer, direction }, { focusPlayer }, { builder }] = [this.#controls, this.#ownActors, this];
    if (this.actors !== this.#ownActors) return this.client.setInput({});
    const tool = this.#controls.isHeld("shoot")
      ? "remove"
      : this.#controls.isHeld("attack")
      ? builder.tool
      : null;
    builder.drag(pointer && this.renderer.camera.toWorld(pointer), tool);
    const pressed = this.#controls.pressed.filter((it) => it === "use" || !pointer || !this.isBuilding);
    const [attacks, shoots] = [pressed.includes("attack"), pressed.includes("shoot")];
    const at = focusPlayer?.at ?? { x: 0, y: 0 };
    const victim = pointer ? this.hovered : shoots ? this.actors.npcNear(at, AUTO_AIM_M) : undefined;
    const aimedAt = (victim?.isEnemy ? victim.at : null) ??
      (pointer && this.renderer.camera.toWorld(pointer));
    const heading = aimedAt ? Math.atan2(aimedAt.y - at.y, aimedAt.x - at.x) : focusPlayer?.heading ?? 0;
    if (focusPlayer && (attacks || shoots)) focusPlayer.heading = heading;
    if (direction.x || direction.y) this.#hints.done("move");
    const [target, aim] = [victim?.isEnemy ? victim.entity.id : 0n, {
      x: Math.cos(heading),
      y: Math.sin(heading),
    }];
    this.client.setInput(
      this.referee.input(
        { direction, pressed, target, aim, builds: builder.requests },
        this.client.welcome?.engine,
      ),
    );
  }

  #showText() {
    const { client, actors, referee, isArcade } = this;
    document.body.classList.toggle("arcade", isArcade);
    document.body.classList.toggle("watching", actors !== this.#ownActors);
    setText(byId("world-name"), this.mapLoader.world.name);
    this.#hud.showConnection(actors.client, performance.now());
    this.#hud.showPlayer(this.#name, client.player?.health, referee.score);
    this.#hud.showClock(this.hour);
    showArcade(
      actors.referee,
      isArcade && actors.client.isConnected ? actors.client.view.space?.id ?? null : null,
    );
    this.#siegePanel.update(referee, (tick) => (tick - client.worldTime()) / (client.welcome?.tickRate ?? 1));
    byId("touch-shoot").hidden = !referee.canShoot;
    const usable = this.#usable;
    byId("touch-use").hidden = !usable;
    setText(byId("touch-use"), usable?.action ?? "Door");
    setText(byId("touch-attack"), isArcade ? "Fire" : "Attack");
    if (this.cluster.killed.size > 0) this.#hints.done("kill");
    this.#hints.update(TEXT_PERIOD_MS, this.#statusText());
  }

  /** The door or link within the player's reach. */
  get #usable() {
    const { focusPlayer } = this.#ownActors;
    return focusPlayer && this.mapLoader.gameMap?.usableAt(focusPlayer.at);
  }

  /** The status text that replaces the hint, or null if there is none. */
  #statusText() {
    const { client, follows, focusPlayer } = this.actors;
    if (!client.isConnected) return this.#errorText;
    if (follows) return `Seeing as ${this.nameOf(follows) || `player ${follows}`}`;
    if (this.isArcade) return innerHeight > innerWidth ? "Turn the screen sideways for a larger view" : "";
    if (!focusPlayer) return "Waiting for the game server to place you";
    if (!this.mapLoader.gameMap) return "Loading the map";
    if (focusPlayer.health === 0) return "You have fallen, and will be back in a moment";
    const usable = this.#usable;
    if (!usable || matchMedia("(pointer: coarse)").matches) return this.#siegePanel.hint(this.referee);
    return usable.action ? `E to ${usable.action.replaceAll("_", " ")}` : "E opens or shuts the door";
  }
}

/** @param {Closed} closed */
function describe({ code, reason, willRetry }) {
  if (code === CloseCode.Replaced) return "Playing in another tab. Reload to play here";
  return willRetry ? `Reconnecting: ${reason}` : `Disconnected: ${reason}`;
}
