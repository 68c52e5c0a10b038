import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { newApiKey } from "../../functions/auth.ts";
import { LOOPBACK_RANGES } from "../../functions/outbound.ts";
import { migrateDatabase } from "../../infra/node/database.ts";
import { readSettings } from "../../infra/node/settings.ts";
import { freePort, Service } from "./services-process.ts";
import { createStore, type TestStore } from "./store.ts";

export type Runtime = "node" | "deno" | "workerd";

export interface Instance {
  url: string;
  /** The first admin key. */
  apiKey: string;
  service: Service;
}

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export const QUIET = {
  ORT_DISABLE_TELEMETRY: "1",
  AWS_EC2_METADATA_DISABLED: "true",
  DENO_NO_UPDATE_CHECK: "1",
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
};

/** Deno itself. The package's command is a wrapper, which would not pass signals on. */
export function denoBinary(): string {
  return createRequire(`${ROOT}test/runtimes/`)("deno/install_api.cjs").runInstall();
}

export const DENO_FLAGS = [
  ...["--no-lock", "--cached-only", "--no-prompt", "--unstable-cron"],
  ...["--allow-net=127.0.0.1,localhost", "--allow-env", "--allow-read", "--allow-sys"],
];

const COMMANDS: Record<Runtime, () => string[]> = {
  node: () => [process.execPath, "--import=tsx", "infra/node/cli.ts", "serve"],
  deno: () => [denoBinary(), "run", ...DENO_FLAGS, "infra/deno/main.ts"],
  workerd: () => [process.execPath, "test/runtimes/serve-workerd.js"],
};

/** As an operator does before deploying a Worker. */
export async function migrateStore({ env }: TestStore): Promise<void> {
  await migrateDatabase(readSettings(env));
}

/** Rollyard in a process of its own, on a free port of loopback. */
export async function startInstance(
  runtime: Runtime,
  env: Record<string, string>,
  onLine?: (line: string) => void,
): Promise<Instance> {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const apiKey = env.ROLLYARD_API_KEY ?? newApiKey();
  const [command, ...args] = COMMANDS[runtime]();
  const service = new Service({
    name: `Rollyard on ${runtime}`,
    command,
    args,
    cwd: ROOT,
    env: {
      ...process.env,
      ...QUIET,
      ROLLYARD_ALLOW_HOSTS: LOOPBACK_RANGES.join(),
      ...env,
      PORT: String(port),
      ROLLYARD_API_KEY: apiKey,
    },
    // Whatever the status: a Worker that cannot start says so in its replies.
    isReady: () => fetch(`${url}/health`).then(async (reply) => (await reply.text()) !== ""),
    onLine,
  });
  await service.start();
  return { url, apiKey, service };
}

/** An instance with a fresh store. What it logs as an error is printed. */
export async function startWithFreshStore(runtime: Runtime, env: Record<string, string> = {}) {
  const store = await createStore();
  const printErrors = (line: string) => {
    if (line.includes('"level":"error"')) console.error(`${runtime}: ${line}`);
  };
  try {
    if (runtime === "workerd") await migrateStore(store);
    const instance = await startInstance(
      runtime,
      { ROLLYARD_DRAIN_SECONDS: "0", ...store.env, ...env },
      printErrors,
    );
    const { service } = instance;
    const close = async () => {
      if (!service.isUp) console.error(`${service.options.name} ended early:\n${service.output}`);
      await service.stop();
      await store.remove();
    };
    return { ...instance, close };
  } catch (error) {
    await store.remove();
    throw error;
  }
}
