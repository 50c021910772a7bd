// The table of the latest packets sent to a client, as the gateway captured them.

import { decodeSnapshot } from "../../../sdk/js/snapshot.js";
import { byId, make } from "../dom.js";

/** @import { Gateway } from "../gateway.js" */

const ROWS = 8;
const COLUMNS = ["packet", "tick", "bytes", "enter", "update", "leave"];

/**
 * @param {Gateway} gateway
 * @param {bigint | undefined} player `undefined` hides the table.
 * @param {number} worldTime
 */
export async function showPackets(gateway, player, worldTime) {
  const table = byId("packets");
  table.hidden = player === undefined;
  if (player === undefined) return;
  /** @type {{ packets?: string[], unavailable?: string }} */
  const { packets = [], unavailable } = await gateway.poll(`admin/clients/${player}/packets`);
  const rows = packets.slice(-ROWS).reverse().map((text) => {
    const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
    const { sequence, tick, entries } = decodeSnapshot(bytes, worldTime);
    const counts = COLUMNS.slice(3).map((kind) =>
      entries.filter((entry) => entry.kind === kind).length || "·"
    );
    const row = make(
      "tr",
      ...[sequence, tick, bytes.length, ...counts].map((value) => make("td", String(value))),
    );
    row.title = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    return row;
  });
  const head = unavailable
    ? make("caption", unavailable)
    : make("tr", ...COLUMNS.map((name) => make("th", name)));
  table.replaceChildren(head, ...rows);
}
