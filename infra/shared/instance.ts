// An instance that lives as long as its process, as on Node and Deno.
import { createApp } from "../../functions/app.ts";
import { causeOf } from "../../functions/log.ts";
import type { Platform } from "../../functions/platform.ts";
import { workOnRollouts } from "../../functions/rollout/worker.ts";
import { sweep } from "../../functions/sweep.ts";
import { Problem } from "../../schemas/problem.ts";
import { refuse } from "./refuse.ts";
import type { SharedSettings } from "./settings.ts";

/** Served in every role, and to the last. */
const PROBE_PATHS = ["/health", "/metrics"];

const NO_API = new Problem(
  404,
  "worker_only",
  "This instance has ROLLYARD_ROLE=worker. Send the request to one that serves the API.",
);
const STOPPING = new Problem(503, "shutting_down", "This instance is stopping. Try again.", 1);

export interface Instance {
  handle(request: Request): Promise<Response>;
  /** Resolves after `platform.stopping`, once every rollout is finished or back in the queue. */
  drained: Promise<void>;
}

export function startInstance(platform: Platform, settings: SharedSettings): Instance {
  const { role, concurrency, drainSeconds } = settings;
  const app = createApp();
  const work = { concurrency, drainSeconds, signal: platform.stopping };
  return {
    async handle(request) {
      const isProbe = (): boolean => PROBE_PATHS.includes(new URL(request.url).pathname);
      if (role === "worker" && !isProbe()) return refuse(NO_API);
      if (platform.stopping.aborted && !isProbe()) return refuse(STOPPING);
      return app.fetch(request, { platform });
    },
    drained: role === "api" ? Promise.resolve() : workOnRollouts(platform, work),
  };
}

export async function sweepOrWarn(platform: Platform): Promise<void> {
  await sweep(platform).catch((error: unknown) => {
    platform.log("warn", "The sweep failed.", { cause: causeOf(error) });
  });
}
