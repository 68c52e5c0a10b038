import { type ChildProcess, type SpawnOptions, spawn, spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { sleep } from "../../schemas/time.ts";

const START_TIMEOUT_MS = 300_000;
const STOP_TIMEOUT_MS = 30_000;
const KEPT_LINES = 40;

export interface ServiceOptions extends Pick<SpawnOptions, "env" | "cwd" | "uid" | "gid"> {
  name: string;
  command: string;
  args: string[];
  /** Polled after every start. A rejection counts as "not yet". */
  isReady?: () => Promise<boolean>;
  /** The signal that asks it to shut down cleanly. */
  stopSignal?: NodeJS.Signals;
  onLine?: (line: string) => void;
}

const running = new Set<Service>();
process.on("exit", () => {
  for (const service of running) service.killNow();
});

function signalIfAlive(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}

export function childrenOf(pid: number): number[] {
  const { stdout } = spawnSync("pgrep", ["-P", String(pid)], { encoding: "utf8" });
  return stdout?.match(/\d+/g)?.map(Number) ?? [];
}

/** A child process that can be stopped, killed, frozen and started again. It ends with this one. */
export class Service {
  readonly options: ServiceOptions;
  #child: ChildProcess | undefined;
  #ended: Promise<unknown> = Promise.resolve();
  #lastLines: string[] = [];
  #isUp = false;
  #isFrozen = false;
  #isEndAsked = false;
  #hasCrashed = false;

  constructor(options: ServiceOptions) {
    this.options = options;
  }

  /** Undefined while it is not running. */
  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** It is ready, and neither frozen nor on its way out. */
  get isUp(): boolean {
    return this.#isUp && !this.#isFrozen && !this.#isEndAsked;
  }

  /** It had become ready, and then failed without being stopped or killed. */
  get hasCrashed(): boolean {
    return this.#hasCrashed;
  }

  /** The end of what it has printed since its last start. */
  get output(): string {
    return this.#lastLines.join("\n");
  }

  async start(): Promise<void> {
    const { name, command, args, env, cwd, uid, gid } = this.options;
    if (this.#child) throw new Error(`${name} is running already.`);
    this.#lastLines = [];
    this.#isEndAsked = false;
    this.#isFrozen = false;
    const child = spawn(command, args, { env, cwd, uid, gid, stdio: ["ignore", "pipe", "pipe"] });
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => this.#record(line));
    }
    await once(child, "spawn");
    this.#child = child;
    running.add(this);
    this.#ended = once(child, "exit").then(([status]) => {
      this.#child = undefined;
      this.#hasCrashed = this.#isUp && status !== 0 && !this.#isEndAsked;
      this.#isUp = false;
      running.delete(this);
    });
    await this.#untilReady();
    this.#isUp = true;
  }

  async stop(): Promise<void> {
    this.#isEndAsked = true;
    this.signal(this.options.stopSignal ?? "SIGTERM");
    this.thaw();
    const impatience = setTimeout(() => this.killNow(), STOP_TIMEOUT_MS);
    await this.#ended;
    clearTimeout(impatience);
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** kill -9, of its children too. */
  async kill(): Promise<void> {
    this.killNow();
    await this.#ended;
  }

  killNow(): void {
    const { pid } = this;
    if (pid === undefined) return;
    this.#isEndAsked = true;
    // Frozen first, so that it starts no child after they have been listed.
    this.freeze();
    for (const each of [pid, ...childrenOf(pid)]) signalIfAlive(each, "SIGKILL");
  }

  signal(name: NodeJS.Signals): void {
    this.#child?.kill(name);
  }

  freeze(): void {
    this.#isFrozen = true;
    this.signal("SIGSTOP");
  }

  thaw(): void {
    this.#isFrozen = false;
    this.signal("SIGCONT");
  }

  #record(line: string): void {
    this.#lastLines.push(line);
    if (this.#lastLines.length > KEPT_LINES) this.#lastLines.shift();
    this.options.onLine?.(line);
  }

  async #untilReady(): Promise<void> {
    const { name, isReady } = this.options;
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (isReady && !(await isReady().catch(() => false))) {
      if (!this.#child || Date.now() > deadline) {
        await this.kill();
        throw new Error(`${name} did not start. It printed:\n${this.output}`);
      }
      await sleep(50);
    }
  }
}

export async function answersOk(
  url: string,
  headers: Record<string, string> = {},
): Promise<boolean> {
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(5000) });
  await response.body?.cancel();
  return response.ok;
}

/** Below the ports that outgoing connections get, so that none takes it during a restart. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(15_000, 32_000);
    const server = createServer().listen(port, "127.0.0.1");
    try {
      await once(server, "listening");
      await once(server.close(), "close");
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
}
