// Where the work runs whose cost a reply decides.
import type { Judgement } from "../scorer.ts";
import type { Job } from "./jobs.ts";
import type { Suite, Verdict } from "./suite.ts";

export interface PythonSandbox {
  /** With the remedy, or null if it works. */
  unavailableReason(): Promise<string | null>;
  run(suite: Suite, signal: AbortSignal): Promise<Verdict>;
}

export interface Sandboxes {
  /** Null on a runtime that cannot start a process. */
  python: PythonSandbox | null;
  /** Whether `run` uses threads, which it ends when a job's time is up. */
  hasThreads: boolean;
  run(job: Job, signal: AbortSignal): Promise<Judgement>;
}
