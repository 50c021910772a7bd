// Waits for the gateway, finds out what it allows, and starts the viewer.

import { byId, setText } from "./dom.js";
import { Gateway, remembered } from "./gateway.js";
import { askForKey } from "./panels/unlock.js";
import { Viewer } from "./viewer.js";

const RETRY_MS = 500;
const MAX_NAME_BYTES = 64;

function chooseName() {
  const asked = new URLSearchParams(location.search).get("name")?.trim();
  if (!asked) return remembered("name", `Guest ${100 + Math.floor(Math.random() * 900)}`);
  return asked.slice(0, new TextEncoder().encodeInto(asked, new Uint8Array(MAX_NAME_BYTES)).read);
}

const gateway = new Gateway();
while (!await gateway.refreshAccess().then(() => gateway.access.ready, () => false)) {
  setText(byId("link-text"), "Waiting for the gateway");
  await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}
while (!gateway.access.guests && !gateway.access.admin) {
  await askForKey(gateway, "This gateway takes no guests.", false);
}

export const viewer = new Viewer(gateway, chooseName());
viewer.run();
