// Joins as a guest, walks in a circle for ten seconds and reports what it sees. Start `throng dev`, and then:
//
//     deno run --allow-net sdk/js/example/walk.js

import { Client, guestTickets } from "../throng.js";

/** @type {{ Deno?: { args: string[] } }} */
const runtime = /** @type {any} */ (globalThis);
const gateway = runtime.Deno?.args[0] ?? "http://127.0.0.1:7400";
const client = new Client({ gateway, ticket: guestTickets(gateway, { name: "walker" }) });

client.on("welcome", (welcome) => console.log(`joined as player ${welcome.player}`));
client.on(
  "entered",
  (entity) => entity.isPlayer || console.log(`${entity.archetype} ${entity.id} is in view`),
);
client.on("died", (death) => console.log(`NPC ${death.npc} died`));
client.on("closed", ({ reason, willRetry }) => {
  console.log(reason);
  if (!willRetry) clearInterval(frames);
});

// A game would do this in requestAnimationFrame, and draw every entity in client.view.
let framesLeft = 20;
const frames = setInterval(() => {
  const angle = performance.now() / 2000;
  client.setInput({ x: Math.cos(angle), y: Math.sin(angle) });
  const at = client.player?.positionAt(client.renderTime());
  if (at) {
    console.log(`at (${at.x.toFixed(1)}, ${at.y.toFixed(1)}) with ${client.view.npcs.size} NPCs in view`);
  }
  if (at && --framesLeft === 0) client.close();
}, 500);
