import assert from "node:assert/strict";
import { Coordinates, Session, View } from "../throng.js";
import { packet } from "./golden.js";

/** For each engine, where its editor shows the native point (3, 4, 5), and the native y axis. */
const EDITORS = [
  [undefined, [3, 4, 5], [0, 1, 0]],
  ["unity", [3, 5, -4], [0, 0, -1]],
  ["unreal", [300, 400, 500], [0, 1, 0]],
  ["godot", [3, 5, 4], [0, 0, 1]],
  ["blender", [3, -4, 5], [0, -1, 0]],
];
const POINT = { x: 3, y: 4, z: 5 };

const rounded = ({ x, y, z }) => [x, y, z].map((value) => Math.round(value * 1000) / 1000 + 0);

Deno.test("an entity and its telegraph are where the editor would show them", () => {
  for (const [engine, point, forward] of EDITORS) {
    const events = [];
    const view = new View((type) => events.push(type));
    const motion = { from: POINT, to: { ...POINT, y: 14 }, start: 0, speed: 500 };
    const entry = {
      slot: 0,
      kind: "enter",
      isPlayer: false,
      id: 1n,
      motion,
      action: { index: 0, since: 0 },
      vitals: { health: 255, life: 1, archetype: 0 },
      telegraphs: [{ shape: "line", origin: POINT, direction: 1024, length: 8, width: 2 }],
    };
    const apply = (entry) =>
      view.apply(
        { tick: 0, space: 0, entries: [entry] },
        0,
        { tickRate: 10, actions: [] },
        new Coordinates(engine),
      );
    apply(entry);
    apply({ slot: 0, kind: "update", motion });
    assert.deepEqual(events, ["entered"], "a repeated segment is no change");

    const npc = view.npcs.get(1n);
    const [{ origin, direction }] = npc.telegraphs;
    for (const it of [npc.positionAt(0), npc.segment.from, origin]) {
      assert.deepEqual(rounded(it), point, engine);
    }
    assert.deepEqual(rounded(npc.forwardAt(0)), forward, engine);
    for (const angle of [npc.facingAt(0), direction]) {
      assert.equal(Math.sin(angle), forward[1] + forward[2], engine);
    }
  }
});

Deno.test("bounds are in the editor's coordinates, unless the client asks for Throng's own", () => {
  const boundsWith = (options) => {
    const session = new Session("ticket", () => {}, options);
    session.handle(0, packet("a welcome that names an engine"));
    session.handle(0, packet("a space with corners"));
    session.view.apply({ tick: 0, space: 0, entries: [] }, 0, session.welcome);
    const { welcome: { engine, bounds }, view: { space } } = session;
    return [engine, bounds.minY, bounds.maxY, rounded(space.min), rounded(space.max)];
  };
  assert.deepEqual(boundsWith(), ["unity", -30, 10, [-20, -2, -30], [40, 12, 10]]);
  assert.deepEqual(boundsWith({ nativeCoordinates: true }), ["unity", -10, 30, [-20, -10, -2], [40, 30, 12]]);
});
