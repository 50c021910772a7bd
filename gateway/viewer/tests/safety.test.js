// What a real browser lets other sites do, and what the viewer asks for outside `throng dev`.

import assert from "node:assert/strict";
import { Chromium } from "./chromium.js";
import { ANY_PORTS, dev, Process, throng, WORLD } from "./process.js";

/** A script that tries each request that a page could make, and reports which requests worked. */
const attempts = (url) =>
  `(async () => {
    const works = (request) => request.then((response) => response.ok, () => false);
    const socket = new WebSocket("${url.replace("http", "ws")}ws");
    const opened = new Promise((resolve) => socket.onopen = socket.onerror = ({ type }) => resolve(type === "open"));
    await fetch("${url}admin/nodes", { method: "POST", mode: "no-cors" }).catch(() => {});
    return {
      socket: await opened,
      ticket: await works(fetch("${url}guest", { method: "POST", body: "{}", headers: { "content-type": "application/json" } })),
      status: await works(fetch("${url}admin/status")),
    };
  })()`;

Deno.test("only an allowed site's page can connect, and not even that one is the admin", async () => {
  await using site = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response("a site"),
  );
  const [studio, stranger] = ["studio", "stranger"].map((name) => `http://${name}.test:${site.addr.port}`);
  await using cluster = await dev({ flags: ["--bots", "0", "--allow-origin", studio] });
  await using browser = await Chromium.start();
  const attemptFrom = async (origin, gateway) => {
    await using page = await browser.open(origin);
    return await page.value(attempts(gateway));
  };
  assert.deepEqual(await attemptFrom(stranger, cluster.url), { socket: false, ticket: false, status: false });
  assert.deepEqual(await attemptFrom(studio, cluster.url), { socket: true, ticket: true, status: false });
  // A site that has pointed its own name at this machine.
  const rebound = cluster.url.replace("127.0.0.1", "stranger.test");
  assert.deepEqual(await attemptFrom(`${rebound}healthz`, rebound), {
    socket: false,
    ticket: false,
    status: false,
  });
  const headers = { authorization: `Bearer ${cluster.token}` };
  const added = await (await fetch(`${cluster.url}admin/nodes`, { method: "POST", headers })).json();
  assert.equal(added.node, "node-3", "none of those pages has added one");
});

Deno.test("dev's overlays need its token, which leaves the address, and players' pages offer none", async () => {
  await using cluster = await dev({ flags: ["--bots", "0", "--public-http", "127.0.0.1:0"] });
  const [, forPlayers] = await cluster.says(/Clients +(\S+)join/);
  await using browser = await Chromium.start();
  const inspect = async (url) => {
    await using page = await (await browser.open(url)).joined();
    assert.deepEqual(page.errors, []);
    return await page.value(
      `({ panel: !cluster.hidden, button: !document.querySelector("#open-cluster").hidden, hash: location.hash })`,
    );
  };
  assert.deepEqual(await inspect(cluster.url), { panel: false, button: true, hash: "" });
  assert.deepEqual(await inspect(`${cluster.url}#token=${cluster.token}`), {
    panel: true,
    button: false,
    hash: "",
  });
  assert.deepEqual(await inspect(`${forPlayers}#token=${cluster.token}`), {
    panel: false,
    button: false,
    hash: "",
  });
});

Deno.test("outside dev a guest can play, and the overlays wait for the admin key", async () => {
  const store = await Deno.makeTempDir();
  await using _store = { [Symbol.asyncDispose]: () => Deno.remove(store, { recursive: true }) };
  const program = Deno.env.get("NATS_SERVER") ??
    assert.fail("NATS_SERVER is not set; run scripts/test-browser");
  await using nats = new Process(program, ["-a", "127.0.0.1", "-p", "-1", "-js", "-sd", store], {});
  const natsFlags = ["--nats", `nats://${(await nats.says(/client connections on (\S+)\n/))[1]}`];
  await using cluster = await dev({ world: WORLD, flags: ["--bots", "0", ...natsFlags] });
  await using gateway = throng(
    "gateway",
    "--guests",
    "--coordinator",
    cluster.grpc,
    "--http",
    "127.0.0.1:0",
    ...ANY_PORTS,
    ...natsFlags,
  );
  const [, address] = await gateway.says(/on="--http" address=(\S+)\n/);
  await using printer = throng("key", "admin");
  const [key] = await printer.says(/[0-9a-f]{64}/);
  await using browser = await Chromium.start();
  await using page = await (await browser.open(`http://${address}/`)).joined();
  assert.deepEqual(await page.value("[cluster.hidden, viewer.cluster.status, viewer.panel.overlays.size]"), [
    true,
    null,
    0,
  ]);

  await page.click("#open-cluster");
  const submit = async (text) => {
    await page.value(`document.querySelector("#admin-key").select()`);
    await page.send("Input.insertText", { text });
    await page.click("#unlock [type=submit]");
  };
  await submit("a-wrong-key");
  await page.until(`unlock.innerText.includes("not this cluster's admin key")`);
  await submit(key);
  await page.until(`!cluster.hidden && nodes.innerText.includes("node-1")`);
  assert.doesNotMatch(await page.text("#cluster"), /Kill|Add a node/);
  const kept = await page.value(
    "JSON.stringify([location.href, performance.getEntries(), sessionStorage, localStorage])",
  );
  assert.ok(!kept.includes(key) && !gateway.output.includes(key));
  assert.deepEqual(page.errors, []);
});
