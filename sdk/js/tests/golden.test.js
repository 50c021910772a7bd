import assert from "node:assert/strict";
import { encodeInput, withRenderDelay } from "../input.js";
import { decodeMessage, Deframer, encodeLogin, encodePing, encodeReplan } from "../messages.js";
import { decodeSnapshot } from "../snapshot.js";
import { WireError } from "../throng.js";
import { fromHex, golden, toHex } from "./golden.js";

function asInFile(key, value) {
  if (key === "target" && value === null) return { isPlayer: false, id: "0" };
  return typeof value === "bigint" ? String(value) : value instanceof Uint8Array ? toHex(value) : value;
}

function check({ name, hex, meaning, error }, decode) {
  if (error) return assert.throws(() => decode(fromHex(hex)), { name: "WireError", message: error }, name);
  assert.deepEqual(JSON.parse(JSON.stringify(decode(fromHex(hex)), asInFile)), meaning, name);
}

const readMessage = (bytes) => [...new Deframer().push(bytes)].map(decodeMessage)[0];

Deno.test("golden snapshots are read", () => {
  for (const it of golden.snapshots) check(it, (bytes) => decodeSnapshot(bytes, it.now));
});

Deno.test("golden messages from the gateway are read", () => {
  for (const it of golden.from_gateway) check(it, readMessage);
});

Deno.test("golden messages from a client are written", () => {
  const writers = {
    login: ({ ticket }) => encodeLogin(ticket),
    ping: ({ clientUs }) => encodePing(clientUs),
    replan: ({ npc }) => encodeReplan(BigInt(npc)),
  };
  for (const { name, hex, meaning } of golden.from_client.filter((it) => it.meaning)) {
    assert.equal(toHex(writers[meaning.kind](meaning)), hex, name);
  }
});

Deno.test("golden input packets are written", () => {
  for (const { name, hex, meaning } of golden.inputs.filter((it) => it.meaning)) {
    const { sequence, x, y, buttons, target, payload, renderDelayMs } = meaning;
    const input = { x: x / 127, y: y / 127, buttons, target: BigInt(target), payload: fromHex(payload) };
    const packet = encodeInput(sequence, meaning, input);
    assert.equal(
      toHex(renderDelayMs === undefined ? packet : withRenderDelay(packet, renderDelayMs)),
      hex,
      name,
    );
  }
});

Deno.test("a packet with any bit flipped, or cut anywhere, is read or refused but never crashes a decoder", () => {
  let refused = 0;
  for (
    const [cases, decode] of [[golden.snapshots, (bytes) => decodeSnapshot(bytes, 70000)], [
      golden.from_gateway,
      readMessage,
    ]]
  ) {
    for (const bytes of cases.filter((it) => it.meaning).map((it) => fromHex(it.hex))) {
      for (let bit = 0; bit < bytes.length * 8; bit++) {
        for (
          const damaged of [bytes.with(bit >> 3, bytes[bit >> 3] ^ 1 << bit % 8), bytes.subarray(0, bit >> 3)]
        ) {
          try {
            decode(damaged);
          } catch (error) {
            assert.ok(error instanceof WireError, `${toHex(damaged)}: ${error}`);
            refused++;
          }
        }
      }
    }
  }
  assert.ok(refused > 1000);
});
