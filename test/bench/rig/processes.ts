// Rollyard's servers and learners as real processes.
import { fileURLToPath } from "node:url";
import { Client } from "../../../clients/typescript/client.ts";
import { answersOk, freePort, Service } from "../../helpers/services-process.ts";
import type { Defer } from "./cleanup.ts";
import { Gateway } from "./gateway.ts";

export const CLI = fileURLToPath(new URL("../../../infra/node/bin.js", import.meta.url));
export const API_KEY = "ry_benchmark_key_for_loopback_only";

type Variables = Record<string, string>;

export interface NodeOptions {
  name: string;
  args: string[];
  env: Variables;
}

/** Inherits no settings, so that a store in the caller's environment is never touched. */
function environmentWith(env: Variables): NodeJS.ProcessEnv {
  const { PATH, HOME, TMPDIR } = process.env;
  const quiet = {
    ORT_DISABLE_TELEMETRY: "1",
    AWS_EC2_METADATA_DISABLED: "true",
    ROLLYARD_LOG_LEVEL: "warn",
  };
  return { PATH, HOME, TMPDIR, ...quiet, ROLLYARD_API_KEY: API_KEY, ...env };
}

/** With BENCH_VERBOSE set, what it prints is shown. */
export class NodeProcess extends Service {
  readonly listeners: ((line: string) => void)[];

  constructor({ name, args, env }: NodeOptions, isReady?: () => Promise<boolean>) {
    const listeners: NodeProcess["listeners"] = [];
    const onLine = (line: string): void => {
      if (process.env.BENCH_VERBOSE) console.error(`[${name}] ${line}`);
      for (const listener of listeners) listener(line);
    };
    super({ name, command: process.execPath, args, env: environmentWith(env), isReady, onLine });
    this.listeners = listeners;
  }
}

export class Instance extends NodeProcess {
  readonly url: string;
  /** Its quickest start so far. */
  secondsToStart = Infinity;

  constructor(options: NodeOptions, port: number) {
    const url = `http://127.0.0.1:${port}`;
    const env = { ...options.env, PORT: String(port) };
    const headers = { authorization: `Bearer ${API_KEY}` };
    super({ ...options, env }, () => answersOk(`${url}/v1/runs`, headers));
    this.url = url;
  }

  override async start(): Promise<void> {
    const startedAt = performance.now();
    await super.start();
    this.secondsToStart = Math.min(this.secondsToStart, (performance.now() - startedAt) / 1000);
  }
}

/** Rollyard behind a gateway, with a client that outwaits any outage. */
export interface Cluster {
  instances: Instance[];
  gateway: Gateway;
  client: Client;
}

export async function startCluster(
  defer: Defer,
  count: number,
  env: Variables,
  args = [CLI, "serve"],
): Promise<Cluster> {
  const instances: Instance[] = [];
  defer(() => Promise.all(instances.map((instance) => instance.kill())));
  for (let index = 0; index < count; index++) {
    instances.push(new Instance({ name: `server ${index}`, args, env }, await freePort()));
  }
  // Together, as a deployment would start them.
  await Promise.all(instances.map((instance) => instance.start()));

  const gateway = await Gateway.open(() => instances.flatMap(({ isUp, url }) => (isUp ? url : [])));
  const ended = new AbortController();
  defer(() => {
    ended.abort();
    gateway.close();
  });
  const { url } = gateway;
  const client = new Client({ url, apiKey: API_KEY, retrySeconds: Infinity, signal: ended.signal });
  return { instances, gateway, client };
}

/** A learner's process, which takes `--resample`. */
export class Learner extends NodeProcess {
  #hasRewound = false;

  constructor(gateway: Gateway, run: string, options: NodeOptions) {
    super({ ...options, env: { ...options.env, ROLLYARD_URL: gateway.url } });
    gateway.onAnswer(({ path }, { status }) => {
      if (path === `/v1/runs/${run}/rewind` && status < 300) this.#hasRewound = true;
    });
  }

  /** A rewind whose answer nobody saw is repeated as it was, or the ledger could not know of it. */
  async killAndRestart(batches: "replay" | "resample"): Promise<void> {
    await this.kill();
    if (this.#hasRewound) {
      const args = this.options.args.filter((arg) => arg !== "--resample");
      this.options.args = batches === "resample" ? [...args, "--resample"] : args;
    }
    this.#hasRewound = false;
    await this.start();
  }
}
