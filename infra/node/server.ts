import { setMaxListeners } from "node:events";
import { listProjectsWithRunningRuns } from "../../db/runs/find.ts";
import { createApp } from "../../functions/app.ts";
import { newApiKey } from "../../functions/auth.ts";
import { sha256Of } from "../../functions/hash.ts";
import { causeOf } from "../../functions/log.ts";
import type { Platform } from "../../functions/platform.ts";
import { workOnRollouts } from "../../functions/rollout/worker.ts";
import { sweep } from "../../functions/sweep.ts";
import { sleep } from "../../schemas/time.ts";
import { listen } from "./http.ts";
import { type NodePlatform, openPlatform } from "./platform.ts";
import type { Settings } from "./settings.ts";

const SWEEP_INTERVAL_MS = 5000;

export interface RunningServer {
  url: string;
  apiKey: string;
  isKeyGenerated: boolean;
  platform: Platform;
  /** For a learner in this process: a key, never stored, to each project with a running run. */
  keysOfProjectsWithWork(): Promise<string[]>;
  close(): Promise<void>;
}

async function keepSweeping(platform: Platform): Promise<void> {
  while (!platform.stopping.aborted) {
    await sweep(platform).catch((error: unknown) => {
      platform.log("warn", "The sweep failed.", { cause: causeOf(error) });
    });
    await sleep(SWEEP_INTERVAL_MS, platform.stopping);
  }
}

function learnerKeys(platform: NodePlatform["platform"]): () => Promise<string[]> {
  const keys = new Map<string, string>();
  const keyOf = (projectId: string): string => {
    const key = keys.get(projectId) ?? newApiKey();
    keys.set(projectId, key);
    platform.configuredKeys.set(sha256Of(key), { projectId, scope: "learner", isOperator: false });
    return key;
  };
  return async () => (await listProjectsWithRunningRuns(platform.db)).map(keyOf);
}

/** Serves the API and drives rollouts. `overrides` replace parts of the platform. */
export async function startServer(
  settings: Settings,
  overrides: Partial<Omit<Platform, "configuredKeys">> = {},
): Promise<RunningServer> {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const app = createApp();
  // The port comes first, so that a taken one is reported before anything is written. Requests
  // that arrive before the platform is open wait for it.
  let onOpen!: (platform: Platform) => void;
  const whenOpen = new Promise<Platform>((resolve) => {
    onOpen = resolve;
  });
  const http = await listen(settings, async (request) =>
    app.fetch(request, { platform: await whenOpen }),
  );
  const opened = await openPlatform(settings, stop.signal).catch(async (error: unknown) => {
    await http.close(0);
    throw error;
  });
  const platform = { ...opened.platform, ...overrides };
  onOpen(platform);

  const working = workOnRollouts(platform, {
    concurrency: settings.concurrency,
    signal: stop.signal,
  });
  const sweeping = keepSweeping(platform);
  let closing: Promise<void> | undefined;
  const close = async (): Promise<void> => {
    stop.abort();
    await Promise.all([http.close(), working, sweeping]);
    await opened.close();
  };
  return {
    url: http.url,
    apiKey: opened.apiKey,
    isKeyGenerated: settings.apiKey === undefined,
    platform,
    keysOfProjectsWithWork: learnerKeys(platform),
    close() {
      closing ??= close();
      return closing;
    },
  };
}
