// Dodging a telegraph, in a real browser against `throng dev`.

import assert from "node:assert/strict";
import { fillOf, Telegraphs } from "../telegraphs.js";
import { Chromium } from "./chromium.js";
import { dev, until } from "./process.js";

const OGRE = "[...viewer.actors.byEntity.values()].find((actor) => !actor.entity.isPlayer)";
const PLAYER = "viewer.actors.focusPlayer";

/** Waits for a telegraph that began after `tick`, and is still winding up. */
function nextTelegraph(page, tick) {
  return page.until(
    `[...viewer.actors.telegraphs].map((it) => it.telegraph)
      .find((it) => it.startsAt > ${tick} && it.landsAt > viewer.client.worldTime())`,
  );
}

/** An expression for whether the canvas is redder than it is green at a point in the world. Grass is not. */
function isRedAt(x, y) {
  return `(() => {
    const { x, y } = viewer.renderer.camera.toScreen({ x: ${x}, y: ${y} });
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -Math.round(x), -Math.round(y));
    const [red, green] = copy.getImageData(0, 0, 1, 1).data;
    return red > green;
  })()`;
}

Deno.test("a telegraph is drawn, hurts a player who stays, and misses a player who steps out", async (test) => {
  await using cluster = await dev({ world: `${import.meta.dirname}/ogre_world` });
  await using browser = await Chromium.start();
  await using page = await (await browser.open(`${cluster.url}#token=${cluster.token}`, { width: 900 }))
    .joined();

  await test.step("the circle is drawn round the player, who stays and is hurt", async () => {
    const { origin: { x, y }, shape } = await nextTelegraph(page, 0);
    assert.deepEqual(shape, { kind: "circle", radius: 3 });
    await page.until(`${isRedAt(x + 2.2, y)} && ${isRedAt(x - 2.2, y)} && !${isRedAt(x + 4.5, y)}`);
    await page.until(`${PLAYER}.health < 1`);
  });

  await test.step("the ogre faces its target, and the panel and the clock are shown", async () => {
    await page.until(
      `Math.abs(${OGRE}.facing - Math.atan2(${PLAYER}.at.y - ${OGRE}.at.y, ${PLAYER}.at.x - ${OGRE}.at.x)) < 0.1`,
    );
    await page.clickAt(await page.value(`viewer.renderer.camera.toScreen(${OGRE}.at)`));
    await page.until(`/south, \\d+°/.test(document.querySelector("#explanation .facing")?.innerText)`);
    assert.ok((await page.text("#explanation .target")).endsWith(await page.text("#player-name")));
    assert.match(await page.text("#explanation .modifiers"), /enraged/);
    assert.match(await page.text("#clock"), /^08:\d0$/);
  });

  await test.step("the player steps out before the circle is full, and is not hurt", async () => {
    // A page on a busy machine may be too slow for one telegraph. The player then tries the next.
    const { landsAt, health } = await until("the player to step out in time", async () => {
      const { origin, landsAt } = await nextTelegraph(page, await page.value("viewer.client.worldTime()"));
      const key = origin.x < 20 ? "KeyD" : "KeyA";
      await page.key(key, true);
      const outside = await page.until(
        `Math.abs(${PLAYER}.at.x - ${origin.x}) > 4 && { time: viewer.client.worldTime(), health: ${PLAYER}.health }`,
      );
      await page.key(key, false);
      return outside.time < landsAt - 10 && { landsAt, health: outside.health };
    });
    await nextTelegraph(page, landsAt);
    assert.equal(await page.value(`${PLAYER}.health`), health);
  });
  assert.deepEqual(page.errors, []);
});

Deno.test("a telegraph fills from when it is first seen, is full before it lands, and stops if interrupted", () => {
  const [telegraphs, telegraph] = [new Telegraphs(), {
    action: "slam",
    startsAt: 10,
    landsAt: 24,
    endsAt: 24,
  }];
  telegraphs.update([{ id: 1n, telegraphs: [telegraph] }], 12, 10);
  telegraphs.update([{ id: 1n, telegraphs: [telegraph] }], 14, 10);
  const fills = (...times) => [...telegraphs].flatMap((shown) => times.map((time) => fillOf(shown, time)));
  assert.deepEqual(fills(12, 17, 22, 24), [0, 0.5, 1, 1]);
  telegraphs.update([], 17, 10);
  assert.deepEqual(fills(20, 24), [0.5, 0.5]);
  telegraphs.update([], 22, 10);
  assert.deepEqual(fills(22), []);
});
