import type { Judgement } from "../../../functions/rewards/scorer.ts";

/** What a thread says while it runs a job. */
export type Report =
  /** `task` is the thread's folder under /proc, where there is one. */
  | { kind: "allow"; seconds: number; ifLate: Judgement; task: string | null }
  | { kind: "ifLate"; ifLate: Judgement }
  | { kind: "done"; judgement: Judgement };
