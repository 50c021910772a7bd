import assert from "node:assert/strict";
import { Clock } from "../clock.js";

/** Runs for a minute, with a ping every 2 s, and gives the error at the end in ms. */
function run(worldMsAt, delaysMs) {
  const clock = new Clock(0, { tickRate: 10, sendEvery: 1, worldUs: (worldMsAt(0) - 40) * 1000 });
  let drawn = 0;
  for (let nowMs = 0; nowMs <= 60_000; nowMs += 10) {
    if (nowMs % 2000 === 1000) {
      const [outMs, backMs] = delaysMs[Math.floor(nowMs / 2000) % delaysMs.length];
      clock.handlePong(nowMs, nowMs - outMs - backMs, worldMsAt(nowMs - backMs));
    }
    assert.ok(clock.renderTime(nowMs) > drawn, `render time stood or ran back at ${nowMs} ms`);
    drawn = clock.renderTime(nowMs);
  }
  const [worldMs, renderMs] = [clock.worldTime(60_000) * 100, drawn * 100];
  return { errorMs: Math.abs(worldMs - worldMsAt(60_000)), delayMs: worldMs - renderMs };
}

Deno.test("the quickest ping sets the clock, and the slow ones the delay", () => {
  const { errorMs, delayMs } = run((ms) => ms + 5e6, [[40, 140], [40, 40], [40, 140]]);
  assert.ok(errorMs < 0.01, `${errorMs}`);
  assert.ok(Math.abs(delayMs - (150 + 10 + 140)) < 0.01, `${delayMs}`);
});

Deno.test("the clock catches up with a jump either way, and never runs backwards", () => {
  for (const jumpMs of [3_600_000, -3000]) {
    assert.ok(run((ms) => ms + 5e6 + (ms > 10_000 ? jumpMs : 0), [[20, 20]]).errorMs < 0.01);
  }
});
