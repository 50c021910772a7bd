import assert from "node:assert/strict";
import { InputSender } from "../input.js";
import { Session } from "../throng.js";
import { packet } from "./golden.js";

const SNAPSHOT = "the worked example of docs/wire.md";

function welcomed() {
  const events = [];
  const session = new Session("ticket", (type) => events.push(type));
  assert.deepEqual([session.poll(0).length, session.dueMs], [1, Infinity]);
  session.handle(0, packet("a welcome"));
  session.poll(0);
  return { session, events };
}

Deno.test("messages are read however the stream is cut", () => {
  const { session, events } = welcomed();
  const stream = ["a death", "a kind of a later version", "names", "a game message"].flatMap((
    name,
  ) => [...packet(name).subarray(1)]);
  session.handle(1, Uint8Array.of(0, ...stream));
  stream.forEach((byte) => session.handle(2, Uint8Array.of(0, byte)));
  assert.deepEqual(events, ["welcome", "died", "message", "died", "message"]);
  assert.deepEqual(session.welcome.archetypes, ["wolf", "ours"]);
});

Deno.test("a stream that breaks the protocol is an error", () => {
  assert.throws(() => new Session("", () => {}).handle(0, packet("a death")), /before the welcome/);
  assert.throws(() => welcomed().session.handle(0, packet("a welcome")), /second welcome/);
});

Deno.test("a malformed or repeated snapshot is dropped, and the good one is acknowledged promptly", () => {
  const { session, events } = welcomed();
  for (const name of ["cut in an entry", SNAPSHOT, SNAPSHOT]) session.handle(5, packet(name));
  assert.deepEqual([events, session.snapshotsRejected, session.dueMs], [
    ["welcome", "entered"],
    2,
    10,
  ]);
  assert.deepEqual([...session.poll(10)[0].subarray(0, 11)], [2, 2, 0, 0, 0, 7, 0, 1, 0, 0, 0]);
  assert.deepEqual([session.requestReplan(1234n), session.requestReplan(1n), session.poll(11).length], [
    true,
    false,
    1,
  ]);
});

Deno.test("acknowledgements survive the wrap and a long gap", () => {
  const sender = new InputSender();
  const mask = (nowMs) => new DataView(sender.poll(nowMs, 0).buffer).getUint32(7, true);
  assert.deepEqual([65534, 65534, 1, 65535, 2].map((it) => sender.acknowledge(it)), [
    true,
    false,
    true,
    false,
    true,
  ]);
  assert.equal(mask(0), 0b10011);
  sender.acknowledge(34);
  assert.equal(mask(10), 1);
});

Deno.test("an unchanged input goes once a second, and one too long is refused", () => {
  const sender = new InputSender();
  const sentAtMs = Array.from({ length: 300 }, (_, n) => n * 10).filter((nowMs) => {
    sender.set({ x: nowMs < 1500 ? 1 : 0 });
    return sender.poll(nowMs, 0);
  });
  assert.deepEqual(sentAtMs, [0, 1000, 1500, 2500]);
  assert.throws(() => sender.set({ payload: new Uint8Array(257) }), /at most 256 bytes/);
});

Deno.test("an input packet ends with the render delay", () => {
  const { session } = welcomed();
  const input = session.poll(1000).at(-1);
  const delayMs = (session.worldTime(1000) - session.renderTime(1000)) * 1000 / session.welcome.tickRate;
  assert.deepEqual([input.length, new DataView(input.buffer).getUint16(25, true)], [27, Math.round(delayMs)]);
  assert.ok(delayMs > 100);
});
