import { availableParallelism } from "node:os";
import pLimit from "p-limit";

/** More than a small machine has cores, so that a few endless loops do not hold up the rest. */
const SLOTS = Math.min(Math.max(availableParallelism(), 4), 16);

export type InSlot = <Result>(signal: AbortSignal, work: () => Promise<Result>) => Promise<Result>;

/** Runs a bounded number of jobs at once. One whose signal aborts stops waiting at once. */
export function createSlots(): InSlot {
  const limit = pLimit(SLOTS);
  return (signal, work) =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const abort = (): void => reject(signal.reason);
      signal.addEventListener("abort", abort, { once: true });
      limit(() => {
        signal.removeEventListener("abort", abort);
        signal.throwIfAborted();
        return work();
      }).then(resolve, reject);
    });
}
