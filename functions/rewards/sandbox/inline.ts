import pLimit from "p-limit";
import { messageOf } from "../../../schemas/problem.ts";
import { unscored } from "../scorer.ts";
import { type JobHost, runJob } from "./jobs.ts";
import type { Sandboxes } from "./sandboxes.ts";

/** For a runtime without threads or processes. */
export function inlineSandboxes(quickJs: JobHost["quickJs"]): Sandboxes {
  const host: JobHost = { isThread: false, allow() {}, ifLate() {}, quickJs };
  // Only one can compute at a time, so only one need hold memory.
  const inTurn = pLimit(1);
  return {
    python: null,
    hasThreads: false,
    run: (job, signal) =>
      inTurn(async () => {
        // Other requests and the renewal of leases get a turn between jobs.
        await new Promise((resolve) => setTimeout(resolve));
        signal.throwIfAborted();
        return runJob(job, host).catch((error) =>
          unscored(`The sandbox failed: ${messageOf(error)}.`),
        );
      }),
  };
}
