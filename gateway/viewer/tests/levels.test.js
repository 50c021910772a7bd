// 3D levels, in a real browser against `throng dev`. The viewer works in Throng's own coordinates: z is height.

import assert from "node:assert/strict";
import { Chromium } from "./chromium.js";
import { dev, until } from "./process.js";

const KEEP = `${import.meta.dirname}/../../../worlds/keep`;
const PLAYER = "viewer.actors.focusPlayer";
const GUARDS =
  `[...viewer.actors.byEntity.values()].filter((it) => it.entity.archetype === "guard" && it.leftAt === null)`;
const KEYS = { x: ["KeyA", "KeyD"], y: ["KeyW", "KeyS"] };

/** A world in a temporary directory, which also takes the bake cache. */
async function temporaryWorld(files) {
  const path = await Deno.makeTempDir();
  for (const [name, text] of Object.entries(files)) await Deno.writeTextFile(`${path}/${name}`, text);
  return { path, [Symbol.asyncDispose]: () => Deno.remove(path, { recursive: true }) };
}

/** The keep, with a player who outlives the guards however slow the machine, and any other change. */
async function keep(change = (yaml) => yaml) {
  const yaml = await Deno.readTextFile(`${KEEP}/world.yaml`);
  return temporaryWorld({
    "world.yaml": change(
      yaml.replace("game: {", "game: { health: 5000, healing_per_s: 0, speed_m_per_s: 3,"),
    ),
    "keep.obj": await Deno.readTextFile(`${KEEP}/keep.obj`),
  });
}

async function press(page, code) {
  await page.key(code, true);
  await page.key(code, false);
}

/** Walks along one axis to within a metre of `goal`. A slow page overshoots, and then comes back in short steps. */
async function walkTo(page, axis, goal) {
  const left = `(${goal} - ${PLAYER}.at.${axis})`;
  for (let isFirst = true;; isFirst = false) {
    const metres = await page.value(left);
    if (Math.abs(metres) < 1) return;
    const key = KEYS[axis][Number(metres > 0)];
    await page.key(key, true);
    await page.until(`${Math.sign(metres)} * ${left} < ${isFirst ? 1.5 : Math.abs(metres) - 0.05}`);
    await page.key(key, false);
    await page.until(`!${PLAYER}.isMoving`);
  }
}

async function walk(page, ...legs) {
  for (const [axis, goal] of legs) await walkTo(page, axis, goal);
}

/** Waits for this many ticks of world time. */
async function ticks(page, count) {
  await page.until(`viewer.client.worldTime() > ${await page.value("viewer.client.worldTime()") + count}`);
}

/** An expression for the canvas's red, green and blue at a point in the world. */
function colourAt(x, y) {
  return `(() => {
    const { x, y } = viewer.renderer.camera.toScreen({ x: ${x}, y: ${y} });
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -Math.round(x), -Math.round(y));
    return [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3);
  })()`;
}

/** Grass is green, and an upper floor is the colour of stone. */
const isGrassAt = (x, y) =>
  `(([red, green, blue]) => green > red + 10 && green > blue + 10)(${colourAt(x, y)})`;

Deno.test("in the keep, guards chase a player up the stairs, and a floor can be picked", async (test) => {
  await using world = await keep((yaml) => yaml.replace(/start: .*/, "start: [-10, 0, -8]"));
  await using cluster = await dev({ world: world.path });
  await using browser = await Chromium.start();
  await using page = await (await browser.open(cluster.url, { width: 900 })).joined();

  await test.step("guards from the hall follow the player upstairs, and strike there", async () => {
    await walk(page, ["y", -19]);
    const below = await page.until(
      `${GUARDS}.find((it) => it.at.z < 1 && it.entity.target?.isPlayer)?.entity.id.toString()`,
    );
    await page.until(isGrassAt(-16, -17));
    await walk(page, ["x", -3.3], ["y", -28], ["x", -17], ["y", -23]);
    assert.ok(Math.abs(await page.value(`${PLAYER}.at.z`) - 4) < 0.3);
    await page.until(
      `${GUARDS}.some((it) => it.entity.id === ${below}n && it.at.z > 3.7 && it.action === "attack")`,
    );
    await page.until(`!${isGrassAt(-5, -17)} && ${PLAYER}.health < 1`);
  });

  await test.step("picking the ground floor shows it, and dims everyone upstairs", async () => {
    await page.click("#floor-buttons button:last-child");
    await page.until(`${isGrassAt(-5, -17)} && ${PLAYER}.opacity < 0.5`);
    assert.equal(await page.text("#floor-buttons [aria-pressed=true]"), "0 m");
    await press(page, "Home");
    await page.until(`!${isGrassAt(-5, -17)} && ${PLAYER}.opacity === 1`);
  });
  assert.deepEqual(page.errors, []);
});

Deno.test("in the keep, nobody sees or hits through a floor, and a player climbs the ladder", async (test) => {
  // One guard stands still upstairs, right over the place where the player starts.
  await using world = await keep((yaml) =>
    yaml.replace(/start: .*/, "start: [-10, 0, -20]").replace("wander: 4m", "wander: 0m")
      .replace(/\nspawners:[^]*/, "\nspawners: [{ archetype: guard, area: [-10, 4, -20] }]\n")
  );
  await using cluster = await dev({ world: world.path });
  await using browser = await Chromium.start();
  await using page = await (await browser.open(cluster.url, { width: 900 })).joined();

  await test.step("under the guard, the player sees nothing, hits nothing and is not hit", async () => {
    await page.until("!viewer.client.view.isLoading");
    await page.value(
      `void viewer.client.on("entered", (it) => globalThis.wasSeen ||= it.archetype === "guard")`,
    );
    for (const code of ["Space", "KeyF"]) await page.key(code, true);
    await ticks(page, 40);
    for (const code of ["Space", "KeyF"]) await page.key(code, false);
    assert.deepEqual(await page.value(`[!!globalThis.wasSeen, ${GUARDS}.length, ${PLAYER}.health]`), [
      false,
      0,
      1,
    ]);
  });

  await test.step("E takes the player up the tower, from where the guard is seen, unhurt", async () => {
    await walk(page, ["y", -8], ["x", 14.5], ["y", -19]);
    await page.until(`hint.innerText === "E to climb"`);
    await until("the player to start climbing", async () => {
      await press(page, "KeyE");
      await ticks(page, 10);
      return page.value(`${PLAYER}.at.z > 0.5`);
    });
    await page.until(`Math.abs(${PLAYER}.at.z - 5) < 0.3 && ${GUARDS}.length === 1`);
    assert.deepEqual(await page.value(`[${GUARDS}[0].health, ${GUARDS}[0].action]`), [1, "idle"]);
  });
  assert.deepEqual(page.errors, []);
});

Deno.test("a 4 km level that is past gRPC's limit is refereed, and drawn near and far", async () => {
  const [side, lines] = [300, []];
  for (let n = 0; n < (side + 1) ** 2; n++) {
    const [column, row] = [n % (side + 1), Math.floor(n / (side + 1))];
    lines.push(
      `v ${column * 4000 / side - 5000} ${(5 * Math.sin(column / 3)).toFixed(2)} ${row * 4000 / side + 100}`,
    );
    if (column > 0 && row > 0) lines.push(`f ${n - side - 1} ${n} ${n + 1} ${n - side}`);
  }
  await using world = await temporaryWorld({
    "hills.obj": lines.join("\n"),
    "world.yaml": "engine: unity\nlevel: { file: hills.obj, kind: navmesh }\n",
  });
  await using cluster = await dev({ world: world.path });
  const [baked] = await Array.fromAsync(Deno.readDir(`${world.path}/.throng-cache`))
    .then((files) =>
      files.map(({ name }) => Deno.statSync(`${world.path}/.throng-cache/${name}`).size).sort((a, b) => b - a)
    );
  assert.ok(baked > 4 << 20, `the baked level has only ${baked} bytes`);
  await using browser = await Chromium.start();
  await using page = await (await browser.open(cluster.url, { width: 900 })).joined();

  const { x, y } = await page.value(`${PLAYER}.at`);
  await page.key("KeyS", true);
  await page.until(`${PLAYER}.at.y > ${y + 3}`);
  await page.key("KeyS", false);
  await page.until(
    `viewer.mapLoader.gameMap.level.tilesIn(viewer.renderer.camera.box, 4).every((it) => it.tile)`,
  );
  await page.until(isGrassAt(x + 5, y));
  await press(page, "KeyM");
  await page.until(
    `viewer.renderer.camera.pixelsPerM < 0.2 && ${isGrassAt(-4900, -200)} && !${isGrassAt(-5200, -200)}`,
  );
  assert.deepEqual(page.errors, []);
});
