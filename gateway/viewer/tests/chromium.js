// Drives headless Chromium over the DevTools protocol.

import { Process, until } from "./process.js";

const FLAGS = [
  "--headless",
  "--remote-debugging-port=0",
  // Chromium's sandbox cannot start as root or in most containers, and only these tests' pages are opened.
  "--no-sandbox",
  "--disable-gpu",
  "--disable-dev-shm-usage",
  "--disable-background-networking",
  "--disable-component-update",
  "--no-first-run",
  "--no-proxy-server",
  // Nothing beyond this machine can be reached. Any name under .test is another site, served from here.
  "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export class Chromium {
  static async start() {
    const profile = await Deno.makeTempDir();
    const process = new Process(Deno.env.get("CHROMIUM") ?? "chromium", [
      ...FLAGS,
      `--user-data-dir=${profile}`,
    ], Deno.env.toObject());
    return Object.assign(new Chromium(), { profile, process });
  }

  /** Opens `url` in a new foreground tab. */
  async open(url, { width = 1280, height = 640, isPhone = false } = {}) {
    const [, address] = await this.process.says(/DevTools listening on ws:\/\/([^/]+)\//);
    const target = await (await fetch(`http://${address}/json/new?about:blank`, { method: "PUT" })).json();
    const socket = new WebSocket(target.webSocketDebuggerUrl);
    await new Promise((resolve, reject) => Object.assign(socket, { onopen: resolve, onerror: reject }));
    const page = new Page(socket, `http://${address}/json/close/${target.id}`);
    for (const domain of ["Runtime", "Log", "Page"]) await page.send(`${domain}.enable`);
    await page.send("Emulation.setDeviceMetricsOverride", {
      width,
      height,
      deviceScaleFactor: 1,
      mobile: isPhone,
    });
    await page.send("Emulation.setTouchEmulationEnabled", { enabled: isPhone });
    await page.send("Page.navigate", { url });
    await page.until(`location.href !== "about:blank" && document.readyState === "complete"`);
    return page;
  }

  async [Symbol.asyncDispose]() {
    await this.process[Symbol.asyncDispose]();
    // Chromium's helper processes may write to the profile for a moment longer.
    await until(
      "the profile to be removed",
      () => Deno.remove(this.profile, { recursive: true }).then(() => true, () => false),
    );
  }
}

class Page {
  /** The console's errors and warnings. */
  errors = [];
  #answers = new Map();
  #lastId = 0;

  constructor(socket, closeUrl) {
    Object.assign(this, { socket, closeUrl });
    socket.onclose = () =>
      this.#answers.forEach((answer) => answer({ error: { message: "the tab has gone" } }));
    socket.onmessage = ({ data }) => {
      const { id, method, params, ...outcome } = JSON.parse(data);
      this.#answers.get(id)?.(outcome);
      if (method === "Runtime.exceptionThrown") {
        this.errors.push(params.exceptionDetails.exception?.description ?? params.exceptionDetails.text);
      } else if (method === "Runtime.consoleAPICalled" && ["error", "warning"].includes(params.type)) {
        this.errors.push(params.args.map((it) => it.value ?? it.description).join(" "));
      } else if (method === "Log.entryAdded" && params.entry.level === "error") {
        this.errors.push(`${params.entry.text} ${params.entry.url ?? ""}`);
      }
    };
  }

  async send(method, params = {}) {
    const id = ++this.#lastId;
    this.socket.send(JSON.stringify({ id, method, params }));
    const { result, error } = await new Promise((resolve) => this.#answers.set(id, resolve));
    this.#answers.delete(id);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  async value(expression) {
    const { result, exceptionDetails } = await this.send("Runtime.evaluate", {
      expression,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(`${expression}: ${exceptionDetails.exception?.description}`);
    return result.value;
  }

  until(expression) {
    return until(() => `${expression}\nThe console has: ${this.errors}`, () => this.value(expression));
  }

  /** Lets expressions name the page's `viewer`, and waits until its player is drawn. */
  async joined() {
    await this.value(
      `import("./gateway/viewer/main.js").then(({ viewer }) => void (globalThis.viewer = viewer))`,
    );
    await this.until("!!viewer.actors.focusPlayer?.opacity && viewer.renderer.camera.pixelsPerM > 0");
    return this;
  }

  text(selector) {
    return this.value(`document.querySelector(${JSON.stringify(selector)}).innerText`);
  }

  key(code, isDown) {
    return this.send("Input.dispatchKeyEvent", { type: isDown ? "keyDown" : "keyUp", code });
  }

  async clickAt({ x, y }) {
    for (const [type, buttons] of [["mousePressed", 1], ["mouseReleased", 0]]) {
      await this.send("Input.dispatchMouseEvent", { type, x, y, button: "left", buttons, clickCount: 1 });
    }
  }

  /** Waits until an element is shown, and returns its centre. */
  middleOf(selector) {
    return this.until(`(() => {
      const element = document.querySelector(${JSON.stringify(selector)});
      element?.scrollIntoView({ block: "nearest" });
      const box = element?.getBoundingClientRect();
      return box?.width && { x: box.x + box.width / 2, y: box.y + box.height / 2 };
    })()`);
  }

  /** Clicks with the mouse, so that a hidden or covered button fails the test. */
  async click(selector) {
    await this.clickAt(await this.middleOf(selector));
  }

  touch(type, ...touchPoints) {
    return this.send("Input.dispatchTouchEvent", { type, touchPoints });
  }

  async [Symbol.asyncDispose]() {
    await (await fetch(this.closeUrl)).text();
    this.socket.close();
  }
}
