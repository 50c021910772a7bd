// Runs programs for tests, and waits for their output.

/** Only a test that is failing waits this long. */
const TIMEOUT_MS = 90_000;
const SECRET = "the-secret-of-the-test-cluster";
const PROGRAM = Deno.env.get("THRONG") ?? `${import.meta.dirname}/../../../target/debug/throng`;

export const WORLD = `${import.meta.dirname}/world`;

/** Polls `check` until it returns something truthy, and returns that value. */
export async function until(what, check) {
  const deadlineMs = performance.now() + TIMEOUT_MS;
  for (;;) {
    const seen = await check();
    if (seen) return seen;
    if (performance.now() > deadlineMs) {
      throw new Error(`gave up waiting for ${what instanceof Function ? what() : what}`);
    }
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
}

export class Process {
  output = "";
  #hasExited = false;

  constructor(program, args, env) {
    this.child = new Deno.Command(program, {
      args,
      env,
      clearEnv: true,
      stdin: "null",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    const read = async (stream) => {
      for await (const text of stream.pipeThrough(new TextDecoderStream())) this.output += text;
    };
    this.exited = Promise.all([this.child.status, read(this.child.stdout), read(this.child.stderr)]).then(
      ([status]) => {
        this.#hasExited = true;
        return status;
      },
    );
  }

  says(pattern) {
    return until(() => `${pattern} in:\n${this.output}`, () => {
      const found = this.output.match(pattern);
      if (!found && this.#hasExited) throw new Error(`it exited without saying ${pattern}:\n${this.output}`);
      return found;
    });
  }

  async [Symbol.asyncDispose]() {
    try {
      this.child.kill();
    } catch {
      // The process has already exited.
    }
    await this.exited;
  }
}

export function throng(...args) {
  return new Process(PROGRAM, args, { THRONG_SECRET: SECRET });
}

export const ANY_PORTS = ["--udp", "127.0.0.1:0", "--grpc", "127.0.0.1:0"];

/** `throng dev`, with the viewer's `url`, the `token` that it prints after that, and its `grpc` address. */
export async function dev({ world = WORLD, http = "127.0.0.1:0", flags = ["--bots", "0"] } = {}) {
  const process = throng("dev", "--world", world, "--http", http, ...ANY_PORTS, ...flags);
  try {
    const [, url, token] = await process.says(/Play and watch at (\S+)#token=(\S+)\n/);
    return Object.assign(process, { url, token, grpc: (await process.says(/Game servers +(\S+)\n/))[1] });
  } catch (error) {
    await process[Symbol.asyncDispose]();
    throw error;
  }
}
