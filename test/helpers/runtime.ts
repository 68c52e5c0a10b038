import { fileURLToPath } from "node:url";
import { newApiKey } from "../../functions/auth.ts";
import { answersOk, freePort, Service } from "./services-process.ts";
import { createStore } from "./store.ts";

export type Runtime = "node" | "deno" | "workerd";

export interface Instance {
  url: string;
  /** The first admin key. */
  apiKey: string;
  service: Service;
}

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const QUIET = {
  ORT_DISABLE_TELEMETRY: "1",
  AWS_EC2_METADATA_DISABLED: "true",
  DENO_NO_UPDATE_CHECK: "1",
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
};

async function commandOf(runtime: Runtime): Promise<string[]> {
  if (runtime === "node") return [process.execPath, "--import=tsx", "infra/node/cli.ts", "serve"];
  throw new Error(`There is no launcher for ${runtime}.`);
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
  const [command, ...args] = await commandOf(runtime);
  const service = new Service({
    name: `Rollyard on ${runtime}`,
    command,
    args,
    cwd: ROOT,
    env: { ...process.env, ...QUIET, ...env, PORT: String(port), ROLLYARD_API_KEY: apiKey },
    isReady: () => answersOk(`${url}/health`),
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
    const instance = await startInstance(
      runtime,
      { ROLLYARD_DRAIN_SECONDS: "0", ...store.env, ...env },
      printErrors,
    );
    return { ...instance, close: () => instance.service.stop().then(store.remove) };
  } catch (error) {
    await store.remove();
    throw error;
  }
}
