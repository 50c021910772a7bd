// The packets that the Rust codec is tested against too.

import golden from "../../../fixtures/v1/packets.json" with { type: "json" };

export { golden };

export const fromHex = (text) => Uint8Array.from(text.match(/../g) ?? [], (pair) => parseInt(pair, 16));
export const toHex = (bytes) => [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** The WebSocket message for a case. */
export function packet(name) {
  const streamed = golden.from_gateway.find((it) => it.name === name);
  return fromHex(streamed ? `00${streamed.hex}` : golden.snapshots.find((it) => it.name === name).hex);
}
