// Programs that a test runs, and waiting for what they do.

/** Only a test that is failing waits this long. */
const PATIENCE_MS = 90_000;
const SECRET = "the-secret-of-the-test-cluster";
const PROGRAM = Deno.env.get("THRONG") ?? `${import.meta.dirname}/../../../target/debug/throng`;

export const WORLD = `${import.meta.dirname}/world`;

/** Looks until it sees something truthy, and returns that. */
export async function until(what, look) {
  const deadlineMs = performance.now() + PATIENCE_MS;
  for (;;) {
    const seen = await look();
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
      // It has exited already.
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
