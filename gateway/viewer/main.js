// Waits for the gateway, finds out what it allows, and starts the viewer.

import { byId, setText } from "./dom.js";
import { Gateway, remembered, takeToken } from "./gateway.js";
import { askForKey } from "./panels/unlock.js";
import { Viewer } from "./viewer.js";

const RETRY_MS = 500;
const CLOSED_RETRY_MS = 10_000;
const MAX_NAME_BYTES = 64;

function chooseName() {
  const asked = new URLSearchParams(location.search).get("name")?.trim();
  if (!asked) return remembered("name", `Guest ${100 + Math.floor(Math.random() * 900)}`);
  return asked.slice(0, new TextEncoder().encodeInto(asked, new Uint8Array(MAX_NAME_BYTES)).read);
}

const [gateway, token] = [new Gateway(), takeToken()];
// Opening the address of a later `throng dev` in this tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", () => location.reload());
while (!await gateway.refreshAccess().then(() => gateway.access.ready, () => false)) {
  setText(byId("link-text"), "Waiting for the gateway");
  await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}
await gateway.unlock(token).catch(() => false);
while (!gateway.access.guests && !gateway.access.admin) {
  if (!gateway.access.unlocks_with) {
    setText(byId("link-text"), "This gateway takes no guests");
    await new Promise((resolve) => setTimeout(resolve, CLOSED_RETRY_MS));
    await gateway.refreshAccess().catch(() => {});
    continue;
  }
  await askForKey(gateway, "This gateway takes no guests.", false);
}

export const viewer = new Viewer(gateway, chooseName());
viewer.run();
