import assert from "node:assert/strict";
import { View } from "../throng.js";

const WELCOME = { tickRate: 10, archetypes: ["wolf"], actions: ["idle", "chase"], facts: ["logs"] };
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
  const apply = (entries, { time = 0, space = 0 } = {}) => {
    view.apply({ loading: false, space, entries }, time, WELCOME);
    return events.splice(0);
  };
  return { view, apply, events, x: (time) => view.npcs.get(1n).positionAt(time).x };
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
