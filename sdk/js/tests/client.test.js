// The client against a scripted gateway. gateway/viewer/tests runs it against the real one.

import assert from "node:assert/strict";
import { Client, CloseCode, Session } from "../throng.js";
import { packet } from "./golden.js";

/** `script` answers the nth login. Gives all that happened once the client has given up. */
async function play(script, ticket = (n) => `ticket ${n}`, gateways = (url) => url, prepare = () => {}) {
  const [tickets, events] = [[], []];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const { socket, response } = Deno.upgradeWebSocket(request);
    socket.onmessage = ({ data }) => {
      socket.onmessage = null;
      script(socket, tickets.push(new TextDecoder().decode(data.slice(10))));
    };
    return response;
  });
  let asked = 0;
  const client = new Client({
    gateway: gateways(`http://127.0.0.1:${server.addr.port}`),
    ticket: () => ticket(++asked),
  });
  prepare(client);
  for (const type of ["welcome", "entered", "left"]) client.on(type, () => events.push(type));
  await new Promise((resolve) =>
    client.on("closed", ({ code, reason, willRetry }) => {
      events.push(code === null ? reason : code);
      if (!willRetry) resolve();
    })
  );
  await server.shutdown();
  return { tickets, events };
}

Deno.test("it comes back with a fresh ticket and an empty view, but not once it has been replaced", async () => {
  const { tickets, events } = await play((socket, login) => {
    socket.send(packet("a welcome"));
    socket.send(packet("the worked example of docs/wire.md"));
    socket.onmessage = ({ data }) => {
      const [kind, , , , , latest] = new Uint8Array(data);
      if (kind === 2 && latest === 7) {
        socket.close(4000 + (login === 1 ? CloseCode.Stopping : CloseCode.Replaced));
      }
    };
  });
  assert.deepEqual(tickets, ["ticket 1", "ticket 2"]);
  assert.deepEqual(
    events,
    [CloseCode.Stopping, CloseCode.Replaced].flatMap((code) => ["welcome", "entered", "left", code]),
  );
});

Deno.test("a listener may close it, and all that has entered still leaves first", async () => {
  const script = (socket) => {
    socket.send(packet("a welcome"));
    socket.send(packet("the worked example of docs/wire.md"));
  };
  const closeOnEntry = (client) => client.on("entered", () => client.close());
  const { events } = await play(script, undefined, undefined, closeOnEntry);
  assert.deepEqual(events, ["welcome", "entered", "left", CloseCode.Goodbye]);
});

Deno.test("it asks again when no ticket can be had, and gives up after three bad ones", async () => {
  const ticket = (n) => n === 1 ? Promise.reject(new Error("the backend is down")) : "forged";
  const { events } = await play((socket) => socket.close(4000 + CloseCode.BadTicket), ticket);
  assert.deepEqual(events, ["the backend is down", ...Array(3).fill(CloseCode.BadTicket)]);
});

Deno.test("it leaves a gateway whose stream it cannot read", async () => {
  assert.deepEqual((await play((socket) => socket.send(packet("a tick rate of 0")))).events, [
    CloseCode.Protocol,
  ]);
});

Deno.test("it leaves a gateway that has gone silent, and tries again", async () => {
  const { events } = await play((socket, login) => {
    if (login === 1) socket.send(packet("a welcome"));
    else socket.close(4000 + CloseCode.Version);
  });
  assert.deepEqual(events, ["welcome", "the gateway does not answer", CloseCode.Version]);
});

Deno.test("it goes on to the next gateway when one fails", async () => {
  const dead = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => new Response());
  const host = `127.0.0.1:${dead.addr.port}`;
  const refuse = (socket) => socket.close(4000 + CloseCode.Version);
  const { events } = await play(refuse, undefined, (url) => [`http://${host}`, url]);
  await dead.shutdown();
  assert.deepEqual(events, [`the connection to ${host} failed`, CloseCode.Version]);
});

Deno.test("wrong options are named at once", () => {
  assert.throws(() => new Client({ gateway: "localhost:7400", ticket: () => "" }), /write it like/);
  assert.throws(() => new Client({ gateway: "http://localhost:7400", ticket: "abc" }), /must be a function/);
  assert.throws(() => new Session("", () => {}).setInput({ payload: "text" }), /must be a Uint8Array/);
});
