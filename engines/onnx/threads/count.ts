import { availableParallelism } from "node:os";
import type { Architecture } from "../../models/architecture.ts";
import { parameterCount } from "../../models/layout.ts";

/** Below this size a second thread adds CPU time and no speed. */
const THREADED_PARAMETERS = 5_000_000;
const MAX_THREADS = 16;

export function threadsForSize(parameters: number): number {
  if (parameters < THREADED_PARAMETERS) return 1;
  return Math.min(availableParallelism(), MAX_THREADS);
}

export function threadsFor(architecture: Architecture): number {
  return threadsForSize(parameterCount(architecture));
}
