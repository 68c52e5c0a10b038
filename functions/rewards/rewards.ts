import type { Scope } from "../../db/scope.ts";
import type { Definition } from "../../db/tables/definitions.ts";
import type {
  PinnedReward,
  RewardChoices,
  ScoreReply,
  ScoreRequest,
} from "../../schemas/definitions.ts";
import { newId } from "../../schemas/ids.ts";
import { invalid } from "../../schemas/problem.ts";
import type { Score } from "../../schemas/rollout.ts";
import { toTask } from "../../schemas/task.ts";
import type { TrajectoryToScore } from "../../schemas/webhook.ts";
import { requireDefinition } from "../definitions/lookup.ts";
import type { Platform } from "../platform.ts";
import { SecretError } from "../secrets.ts";
import { exactScorer } from "./exact.ts";
import { type Scorer, unscored } from "./scorer.ts";
import { webhookScorer } from "./webhook.ts";

/** Fixes each chosen reward at its present version. */
export async function pinRewards(scope: Scope, choices: RewardChoices): Promise<PinnedReward[]> {
  const pinned: PinnedReward[] = [];
  for (const [index, choice] of choices.entries()) {
    const field = `rewards[${index}]`;
    const wanted = typeof choice === "string" ? { name: choice } : choice;
    if (pinned.some(({ name }) => name === wanted.name)) {
      throw invalid(`${field}: "${wanted.name}" is named twice. Name it once, with a weight.`);
    }
    const { name, version } = await requireDefinition(scope, "reward", wanted, field);
    pinned.push({ name, version, weight: wanted.weight ?? 1, trained: wanted.trained ?? true });
  }
  return pinned;
}

export async function openScorer(
  platform: Platform,
  reward: Definition<"reward">,
): Promise<Scorer> {
  const { spec, name, version, project_id, sealed_secret } = reward;
  if (spec.kind === "exact") return exactScorer;
  try {
    const secret = await platform.secrets.open(sealed_secret ?? "", project_id);
    return webhookScorer(platform.outbound, {
      webhook: spec,
      secret,
      identity: `${name}@${version}`,
    });
  } catch (error) {
    if (!(error instanceof SecretError)) throw error;
    return async ({ trajectories }) => trajectories.map(() => unscored(error.message));
  }
}

/** The weighted sum of the trained rewards; null if there are none, or if any has no score. */
export function combineScores(rewards: PinnedReward[], scores: Score[]): number | null {
  let total: number | null = null;
  for (const { name, weight } of rewards.filter(({ trained }) => trained)) {
    const score = scores.find(({ reward_name }) => reward_name === name)?.score ?? null;
    if (score === null) return null;
    total = (total ?? 0) + weight * score;
  }
  return total;
}

/** Scores a response that was not sampled here, as a rollout of one trajectory. */
export async function scoreResponse(
  platform: Platform,
  reward: Definition<"reward">,
  request: ScoreRequest,
  signal: AbortSignal,
): Promise<ScoreReply> {
  const task = toTask(request.task);
  const trajectory: TrajectoryToScore = {
    id: newId("traj"),
    text: request.response,
    messages: [...task.messages, { role: "assistant", content: request.response }],
    finish_reason: "stop",
  };
  const scorer = await openScorer(platform, reward);
  const [judged] = await scorer({
    rolloutId: newId("ro"),
    task,
    trajectories: [trajectory],
    signal,
  });
  const { score = null, feedback = null, error = null } = judged ?? {};
  return { score, feedback, error };
}
