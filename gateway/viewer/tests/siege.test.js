// A siege in a real browser, against `throng dev`.

import assert from "node:assert/strict";
import { Chromium } from "./chromium.js";
import { dev, until } from "./process.js";

const WORLD = await Deno.readTextFile(`${import.meta.dirname}/siege_world/world.yaml`);
const OBSTACLES = "viewer.referee.obstacles.of(0)";
const ZOMBIES = "[...viewer.actors.byEntity.values()].filter(({ entity }) => !entity.isPlayer)";
/** The rows of the outer and the inner wall, and the columns of the outer wall's gap and the inner wall's fence. */
const [OUTER, INNER, GAP, FENCE] = [9, 14, 3, 9];

/** Drags the mouse along a row of cells. */
async function drag(page, row, from, to, button = "left") {
  const buttons = button === "left" ? 1 : 2;
  const events = [["mousePressed", from, buttons], ["mouseMoved", to, buttons], ["mouseReleased", to, 0]];
  for (const [type, column, buttons] of events) {
    const at = await page.value(
      `viewer.renderer.camera.toScreen(viewer.builder.centreOf({ column: ${column}, row: ${row} }))`,
    );
    await page.send("Input.dispatchMouseEvent", { type, ...at, button, buttons, clickCount: 1 });
  }
}

/** Repeats a drag until `holds`, because a request is dropped if a busy machine keeps it waiting. */
function dragUntil(page, holds, ...stroke) {
  return until(holds, async () => {
    await drag(page, ...stroke);
    return page.value(holds);
  });
}

Deno.test("a player builds by day, and at night a horde queues at the gap and breaks the weakest wall", async (test) => {
  const world = await Deno.makeTempDir();
  await using _world = { [Symbol.asyncDispose]: () => Deno.remove(world, { recursive: true }) };
  await Deno.writeTextFile(`${world}/world.yaml`, WORLD);
  await using cluster = await dev({ world });
  await using browser = await Chromium.start();
  await using page = await (await browser.open(cluster.url, { width: 520, height: 900 })).joined();

  await test.step("drags build two walls, a right-click opens a gap, and a fence replaces one cell", async () => {
    await page.until(`hint.innerText.includes("drag to build") && materials.innerText === "Materials 100"`);
    await page.click("#tool-wall");
    await dragUntil(page, `${OBSTACLES}.length === 12`, OUTER, 0, 11);
    await dragUntil(page, `${OBSTACLES}.length === 24`, INNER, 0, 11);
    await dragUntil(page, `${OBSTACLES}.length === 23`, OUTER, GAP, GAP, "right");
    await page.key("Digit1", true);
    await dragUntil(page, `${OBSTACLES}.some((it) => !it.blocks_sight)`, INNER, FENCE, FENCE);
    await page.until(`materials.innerText === "Materials ${100 - 22 * 3 - 1}"`);
  });

  await test.step("the horde comes at night, and waits its turn at the gap", async () => {
    // On each update, count the NPCs that are close to the gap and have yet to pass it, and the NPCs in the gap.
    await page.value(`void viewer.client.on("changed", () => {
      const time = viewer.client.renderTime(performance.now());
      const points = [...viewer.client.view.npcs.values()].map((npc) => npc.positionAt(time));
      const waiting = points.filter(({ x, y }) => y < ${2 * OUTER} && Math.hypot(x - ${2 * GAP + 1}, y - ${
      2 * OUTER
    }) < 5);
      globalThis.longestQueue = Math.max(globalThis.longestQueue ?? 0, waiting.length);
      const inGap = points.filter(({ y }) => y > ${2 * OUTER} && y < ${2 * OUTER + 2});
      globalThis.mostInGap = Math.max(globalThis.mostInGap ?? 0, inGap.length);
      globalThis.wasHit ||= ${OBSTACLES}.some((it) => it.hitAtMs > 0 && it.health < it.full_health);
    })`);
    await Deno.writeTextFile(`${world}/world.yaml`, WORLD.replace("day_s: 100000", "day_s: 24"));
    await page.until(`siege.innerText.includes("Horde 24") && tools.hidden`);
    await page.until(`${ZOMBIES}.filter(({ at }) => at.y > ${2 * OUTER + 2}).length === 24`);
    const [longestQueue, mostInGap] = await page.value("[longestQueue, mostInGap]");
    assert.ok(
      longestQueue >= 8 && mostInGap <= 6,
      `${longestQueue} queued, and ${mostInGap} were in the gap at once`,
    );
  });

  await test.step("the fence falls and no wall does, and the horde goes through", async () => {
    await page.until(`viewer.referee.obstacles.fallen.length > 0 && ${OBSTACLES}.length === 22`);
    assert.ok(
      await page.value(
        `wasHit && ${OBSTACLES}.every((it) => it.blocks_sight)`,
      ),
    );
    await page.until(`${ZOMBIES}.some(({ at }) => at.y > ${2 * INNER + 4})`);
  });
  assert.deepEqual(page.errors, []);
});
