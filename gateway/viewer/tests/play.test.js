// The viewer in a real browser, against `throng dev`.

import assert from "node:assert/strict";
import { Client, guestTickets } from "../../../sdk/js/throng.js";
import { Chromium } from "./chromium.js";
import { dev, Process, until } from "./process.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const NPC = "[...viewer.actors.byEntity.values()].find((actor) => !actor.entity.isPlayer)";
const NPC_ON_SCREEN = `viewer.renderer.camera.toScreen(${NPC}.at)`;

async function walk(page, code, arrival) {
  await page.key(code, true);
  await page.until(arrival);
  await page.key(code, false);
}

Deno.test("a player crosses a border, is chased, reads the NPC's mind, and kills it after killing its node", async (test) => {
  await using cluster = await dev();
  await using browser = await Chromium.start();
  await using page =
    await (await browser.open(`${cluster.url}?name=${encodeURIComponent(MARKUP)}#token=${cluster.token}`))
      .joined();
  await page.value(`void viewer.client.on("closed", () => console.error("the player was disconnected"))`);
  await page.value(`void viewer.client.on("died", ({ killer }) => globalThis.killer = killer)`);

  await test.step("it walks over the border, and the NPC that chases it is handed off", async () => {
    await page.value(
      `void viewer.client.on("changed", ({ action }) => globalThis.wasChased ||= action === "chase")`,
    );
    // A handoff is listed for only two seconds, which a page on a busy machine may miss.
    await until("a handoff to be shown", async () => {
      await walk(page, "KeyA", "viewer.actors.focusPlayer.at.x < 8");
      await page.until(`${NPC}?.at.x < 12`);
      await page.value("viewer.cluster.crossings.clear(); globalThis.wasChased = false");
      await walk(page, "KeyD", "viewer.actors.focusPlayer.at.x > 28");
      await page.until(`wasChased && ${NPC}.at.x > 24`);
      return page.value(
        `[...viewer.cluster.crossings.values()].some(({ to }) => viewer.cluster.regions.get(to).box[0] === 20)`,
      );
    });
  });

  await test.step("a click opens the explanation, with its threat and path, and names stay text", async () => {
    await until("the explanation to open", async () => {
      await page.clickAt(await page.value(NPC_ON_SCREEN));
      return page.value("viewer.explanationPanel.npc !== null");
    });
    await page.until(
      "viewer.explanationPanel.explanation?.threats.length > 0 && viewer.explanationPanel.explanation.path.length > 0",
    );
    assert.ok((await page.text("#npc-name")).startsWith(MARKUP));
    assert.ok((await page.text("#explanation .threat")).startsWith(MARKUP));
    assert.equal(await page.text("#player-name"), MARKUP);
    assert.equal(await page.text("#world-name"), "<i>tests</i>");
    assert.equal(await page.value(`document.querySelectorAll("img[src=x], h1 i").length`), 0);
  });

  await test.step("the overlays and charts have something to show", async () => {
    for (const name of ["quadtree", "packets"]) await page.click(`label:has([name=${name}])`);
    await page.until("viewer.cluster.cells.some((cells) => cells.length >= 4)");
    await page.until(`document.querySelectorAll("#packets td").length > 0`);
    await page.until("viewer.cluster.history.some((it) => it.bytesPerSecond > 0 && it.nodes[0].tick_us > 0)");
  });

  await test.step("its node is killed and another takes over; a node is added", async () => {
    const { node } = await page.until("viewer.explanationPanel.explanation");
    await page.value(
      "globalThis.told = []; new MutationObserver(() => told.push(notices.innerText)).observe(notices, { childList: true })",
    );
    await page.click(`[aria-label="Kill ${node}"]`);
    await page.until(`told.some((text) => text.includes("Failover"))`);
    await page.until(
      `viewer.explanationPanel.explanation && viewer.explanationPanel.explanation.node !== "${node}"`,
    );
    // This log line shows that the node crashed: a node that shuts down cleanly is never declared dead.
    await cluster.says(/taken for dead/);
    await page.click("#add-node");
    await page.until(`nodes.innerText.includes("node-3") && !nodes.innerText.includes("${node}")`);
  });

  await test.step("clicks kill the NPC", async () => {
    await until("the NPC to die", async () => {
      await page.clickAt(await page.value(NPC_ON_SCREEN));
      return page.value("globalThis.killer === viewer.client.welcome.player");
    });
    await page.until(`viewer.referee.score > 0 && viewer.explanationPanel.explanation?.tier === "dead"`);
  });
  assert.deepEqual(page.errors, []);
});

Deno.test("a phone moves by dragging, zooms by pinching and explains by tapping", async () => {
  await using cluster = await dev();
  await using browser = await Chromium.start();
  await using page = await (await browser.open(`${cluster.url}#token=${cluster.token}`, {
    width: 390,
    height: 700,
    isPhone: true,
  }))
    .joined();
  for (const [toX, arrival] of [[100, "at.x < 15"], [300, "at.x > 20"]]) {
    await page.touch("touchStart", { x: 200, y: 500 });
    await page.touch("touchMove", { x: toX, y: 500 });
    await page.until(`viewer.actors.focusPlayer.${arrival}`);
    await page.touch("touchEnd");
  }
  const before = await page.value("viewer.renderer.camera.pixelsPerM");
  await page.touch("touchStart", { x: 170, y: 500, id: 1 }, { x: 220, y: 500, id: 2 });
  await page.touch("touchMove", { x: 155, y: 500, id: 1 }, { x: 235, y: 500, id: 2 });
  await page.touch("touchEnd");
  await page.until(`viewer.renderer.camera.pixelsPerM > ${1.4 * before} && ${NPC}?.mood === "striking"`);
  await page.touch("touchStart", await page.middleOf("#touch-attack"));
  await page.until(`${NPC}.health < 1`);
  await page.touch("touchEnd");
  await until("the explanation to open", async () => {
    await page.touch("touchStart", await page.value(NPC_ON_SCREEN));
    await page.touch("touchEnd");
    return page.value("viewer.explanationPanel.explanation");
  });
  assert.deepEqual(page.errors, []);
});

Deno.test("the viewer sees as another client", async () => {
  await using cluster = await dev();
  await using browser = await Chromium.start();
  await using page = await (await browser.open(`${cluster.url}#token=${cluster.token}`)).joined();
  const other = new Client({ gateway: cluster.url, ticket: guestTickets(cluster.url, { name: MARKUP }) });
  using _other = { [Symbol.dispose]: () => other.close() };
  const id = await until("the other client to join", () => other.welcome?.player);
  await page.until(
    `[...watched.options].some(({ text, value }) => text === "${MARKUP}" && value === "${id}")`,
  );
  await page.value(`watched.value = "${id}"; watched.dispatchEvent(new Event("change"))`);
  await page.until(
    `viewer.actors.client.welcome?.spectator && viewer.actors.focusPlayer?.entity.id === ${id}n`,
  );
  await page.until(`document.querySelectorAll("#packets td").length > 0`);
  await page.until(`hint.innerText === "Seeing as ${MARKUP}"`);
  assert.deepEqual(page.errors, []);
});

Deno.test("the viewer comes back as the same player after a restart", async () => {
  await using first = await dev();
  await using browser = await Chromium.start();
  await using page = await (await browser.open(`${first.url}#token=${first.token}`)).joined();
  const player = await page.value("String(viewer.client.welcome.player)");
  await page.value(`void viewer.client.on("closed", ({ code }) => globalThis.firstCode ??= code)`);
  await first[Symbol.asyncDispose]();
  await page.until(`hint.innerText.includes("Reconnecting")`);
  assert.equal(await page.value("firstCode"), 8);
  await using second = await dev({ http: new URL(first.url).host });
  await page.until(
    `viewer.actors.focusPlayer?.entity.id === ${player}n && link.innerText.includes("1 NPC in view")`,
  );
  await page.until(`viewer.cluster.errorText.includes("open the new address")`);
  await page.value(`void setTimeout(() => location.hash = "token=${second.token}")`);
  await until("the page to reload", () => page.value("!globalThis.viewer").catch(() => false));
  await page.until(`document.querySelector("#nodes")?.innerText.includes("node-1")`);
  // The browser itself reports each attempt that fails.
  assert.deepEqual(
    page.errors.filter((text) => !/Failed to load resource|WebSocket connection to/.test(text)),
    [],
  );
});

Deno.test("a player readies up in the arcade's lobby, fires and scores", async () => {
  await using cluster = await dev({ world: `${import.meta.dirname}/../../../worlds/arcade` });
  await using browser = await Chromium.start();
  const url = `${cluster.url}?name=${encodeURIComponent(MARKUP)}#token=${cluster.token}`;
  await using page = await (await browser.open(url, { width: 640, height: 400 })).joined();
  await page.until(`document.querySelector("#lobby li span")?.textContent === "${MARKUP}"`);
  await page.key("Space", true);
  await until("a score", async () => {
    // A round may be lost before a shot lands. The player then readies up for another round.
    if (await page.value("!lobby.hidden && !viewer.referee.isReady")) await page.key("Enter", true);
    return page.value(`!scores.hidden && Number(scores.querySelector("b").innerText) > 0`);
  });
  await page.until(`viewer.mapLoader.gameMap.name === "field"`);
  assert.deepEqual(page.errors, []);
});

Deno.test("the JavaScript client's example joins, sees an NPC and leaves", async () => {
  await using cluster = await dev();
  const args = ["run", "--allow-net", `${import.meta.dirname}/../../../sdk/js/example/walk.js`, cluster.url];
  await using walker = new Process(Deno.execPath(), args, Deno.env.toObject());
  await walker.says(/joined as player[^]*with 1 NPCs in view[^]*the client has left/);
  assert.equal((await walker.exited).code, 0);
});
