import type { Score } from "../../schemas/rollout.ts";
import type { Task } from "../../schemas/task.ts";
import type { TrajectoryToScore } from "../../schemas/webhook.ts";

export interface ScoringRequest {
  rolloutId: string;
  task: Task;
  trajectories: TrajectoryToScore[];
  signal: AbortSignal;
}

export type Judgement = Omit<Score, "reward_name" | "reward_version">;

/** Gives one judgement for each trajectory, in order. Failing to score is a judgement too. */
export type Scorer = (request: ScoringRequest) => Promise<Judgement[]>;

export function scored(score: number, feedback: string | null = null): Judgement {
  return { score, feedback, error: null, scorer_version: null };
}

export function unscored(error: string): Judgement {
  return { score: null, feedback: null, error, scorer_version: null };
}
