import assert from "node:assert/strict";
import { View } from "../throng.js";

const WELCOME = {
  tickRate: 10,
  archetypes: ["wolf"],
  actions: ["idle", "chase"],
  facts: ["logs"],
  modifiers: ["burning"],
  turnRates: [90],
};
const walk = (fromX, toX, start, speed) => ({
  from: { x: fromX, y: 0, z: 0 },
  to: { x: toX, y: 0, z: 0 },
  start,
  speed,
});
const update = (slot, fields) => ({ slot, kind: "update", ...fields });
const enter = (slot, id, fields) => ({
  slot,
  kind: "enter",
  isPlayer: false,
  id,
  motion: walk(0, 100, 0, 500),
  action: { index: 0, since: 0 },
  vitals: { health: 255, life: 1, archetype: 0 },
  ...fields,
});

function newView() {
  const events = [];
  const view = new View((type, detail) => events.push(`${type} ${detail.id}`));
  const apply = (entries, { time = 0, tick = time, space = 0 } = {}) => {
    view.apply({ tick, loading: false, space, entries }, time, WELCOME);
    return events.splice(0);
  };
  return {
    view,
    apply,
    events,
    x: (time) => view.npcs.get(1n).positionAt(time).x,
    degrees: (time) => Math.round(view.npcs.get(1n).facingAt(time) * 180 / Math.PI),
  };
}

Deno.test("a repeated entry makes no event", () => {
  const { view, apply } = newView();
  const chase = update(0, {
    action: { index: 1, since: 3 },
    blackboard: { planGeneration: 1, facts: [{ index: 0, value: 2 }] },
  });
  assert.deepEqual(apply([enter(0, 1n), enter(0, 1n)]), ["entered 1"]);
  assert.deepEqual(apply([chase, structuredClone(chase)]), ["changed 1"]);
  const { archetype, action, facts } = view.npcs.get(1n);
  assert.deepEqual([archetype, action, facts], ["wolf", "chase", new Map([["logs", 2]])]);
  assert.deepEqual(apply([{ slot: 0, kind: "leave" }, { slot: 0, kind: "leave" }, chase]), ["left 1"]);
});

Deno.test("an entity that comes back in another slot stays when its old slot is emptied", () => {
  const { view, apply } = newView();
  apply([enter(0, 1n), enter(1, 2n), enter(2, 1n, { isPlayer: true })]);
  assert.deepEqual(apply([enter(1, 1n), { slot: 0, kind: "leave" }]), ["left 2"]);
  assert.deepEqual([view.size, [...view.npcs.keys()], [...view.players.keys()]], [2, [1n], [1n]]);
});

Deno.test("a segment that is on time is followed exactly, at the speed last given", () => {
  const { apply, x } = newView();
  apply([enter(0, 1n)]);
  apply([update(0, { motion: walk(5, 0, 10) })], { time: 8 });
  assert.deepEqual([9, 10, 12, 99].map(x), [4.5, 5, 4, 0]);
});

Deno.test("a late segment moves nothing at once, and its error has gone in 0.4 s", () => {
  const { apply, x } = newView();
  apply([enter(0, 1n)]);
  apply([update(0, { motion: walk(5, 5, 10) })], { time: 12 });
  assert.deepEqual([12, 14, 16].map(x), [6, 5.5, 5]);
});

Deno.test("a long jump, a new life and a repeated Enter all snap", () => {
  const reborn = update(0, { motion: walk(5, 5, 10), vitals: { health: 255, life: 2, archetype: 0 } });
  for (
    const entry of [
      update(0, { motion: walk(90, 90, 10) }),
      reborn,
      enter(0, 1n, { motion: walk(5, 5, 10, 0) }),
    ]
  ) {
    const { apply, x } = newView();
    apply([enter(0, 1n)]);
    apply([entry], { time: 12 });
    assert.equal(x(12), entry.motion.to.x);
  }
});

Deno.test("the map and the entities never disagree, whichever is told first", () => {
  const { view, apply, events } = newView();
  view.setSpace({ id: 0 });
  assert.deepEqual(apply([enter(0, 1n)]), ["space 0", "entered 1"]);
  view.setSpace({ id: 7 });
  assert.deepEqual([view.space.id, events], [0, []]);
  assert.deepEqual(apply([enter(1, 2n)], { space: 7 }), ["left 1", "space 7", "entered 2"]);
  assert.deepEqual([apply([], { space: 8 }), view.space], [["left 2"], null]);
  view.setSpace({ id: 8 });
  assert.deepEqual(events, ["space 8"]);
});

Deno.test("a walker faces along its segment, and turns to a given facing the shorter way at its turn rate", () => {
  const { apply, degrees } = newView();
  apply([enter(0, 1n, { motion: walk(5, 0, 0, 500) })]);
  assert.equal(Math.abs(degrees(0)), 180);
  assert.deepEqual(apply([update(0, { facing: 192 })], { tick: 20, time: 18 }), ["changed 1"]);
  assert.deepEqual(apply([update(0, { facing: 192 })], { tick: 22, time: 20 }), []);
  assert.deepEqual([21, 25, 30, 99].map(degrees), [-171, -135, -90, -90]);
  apply([update(0, { motion: walk(0, 9, 40) })], { tick: 42, time: 39 });
  assert.deepEqual([40, 45, 99].map(degrees), [-90, -45, 0]);
});

Deno.test("a late turn starts from what is drawn, and a teleport or a new life snaps", () => {
  const reborn = { motion: walk(5, 5, 10), vitals: { health: 255, life: 2, archetype: 0 } };
  for (
    const [fields, expected] of [[{ motion: walk(5, 5, 10) }, 0], [{ motion: walk(90, 90, 10) }, 90], [
      reborn,
      90,
    ]]
  ) {
    const { apply, degrees } = newView();
    apply([enter(0, 1n)]);
    apply([update(0, { ...fields, facing: 64 })], { time: 12 });
    assert.deepEqual([12, 22].map(degrees), [expected, 90]);
  }
});

Deno.test("a target, telegraphs and modifiers stay until they are replaced, and an Enter clears them", () => {
  const { view, apply } = newView();
  const origin = { x: 1, y: 2, z: 0 };
  const cone = { shape: "cone", helpful: false, action: 1, origin, length: 5, direction: 2048, angle: 1024 };
  const fight = {
    target: { isPlayer: true, id: 7n },
    telegraphs: [{ ...cone, starts: 3, lands: 13, ends: 13 }],
    modifiers: [{ index: 0, stacks: 2, ends: 60 }, { index: 1, stacks: 1 }],
  };
  apply([enter(0, 1n)]);
  assert.deepEqual(apply([update(0, fight), update(0, structuredClone(fight)), update(0, {})]), [
    "changed 1",
  ]);
  const npc = view.npcs.get(1n);
  assert.deepEqual(npc.target, fight.target);
  assert.deepEqual(npc.modifiers, [{ name: "burning", stacks: 2, endsAt: 60 }]);
  assert.deepEqual(npc.telegraphs, [{
    shape: { kind: "cone", length: 5, angle: Math.PI / 2 },
    origin,
    direction: Math.PI,
    action: "chase",
    startsAt: 3,
    landsAt: 13,
    endsAt: 13,
    isHelpful: false,
  }]);
  assert.deepEqual(apply([update(0, { target: null })]), ["changed 1"]);
  assert.deepEqual([npc.target, npc.telegraphs.length], [null, 1]);
  assert.deepEqual(apply([enter(0, 1n)]), ["changed 1"]);
  assert.deepEqual([npc.telegraphs, npc.modifiers], [[], []]);
});
