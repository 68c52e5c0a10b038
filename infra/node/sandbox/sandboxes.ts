import type { Sandboxes } from "../../../functions/rewards/sandbox/sandboxes.ts";
import { ThreadPool } from "../threads/pool.ts";
import { pythonSandbox } from "./python.ts";

/** Starts nothing until it is used. */
export function nodeSandboxes(): Sandboxes & { close(): Promise<void> } {
  const threads = new ThreadPool();
  const python = pythonSandbox();
  return {
    python,
    hasThreads: true,
    run: (job, signal) => threads.run(job, signal),
    async close() {
      await Promise.all([threads.close(), python.close()]);
    },
  };
}
