import type { PinnedReward } from "../../schemas/definitions.ts";
import type { Score } from "../../schemas/rollout.ts";
import type { Trajectory } from "../recipes/effects.ts";
import { toCandidate } from "../rewards/candidate.ts";
import { combineScores } from "../rewards/rewards.ts";
import type { RewardContext, Scorer, ScoringRequest } from "../rewards/scorer.ts";
import { allEnded } from "./job.ts";

export type OpenReward = PinnedReward & { scorer: Scorer };

export function openRewards(
  context: RewardContext,
  rewards: PinnedReward[],
): Promise<OpenReward[]> {
  return Promise.all(
    rewards.map(async (pinned) => ({ ...pinned, scorer: await context.openReward(pinned) })),
  );
}

/** For each reward, the scores of all trajectories. */
export function scoreWithEach(rewards: OpenReward[], request: ScoringRequest): Promise<Score[][]> {
  return allEnded(
    rewards.map(async ({ name, version, scorer }) => {
      const judgements = await scorer(request);
      return judgements.map((judged) => ({
        reward_name: name,
        reward_version: version,
        ...judged,
      }));
    }),
  );
}

/** The `reward` effect. Unfinished trajectories, and those already scored, pass through. */
export async function performReward(
  rewards: OpenReward[],
  request: Omit<ScoringRequest, "trajectories">,
  trajectories: Trajectory[],
): Promise<Trajectory[]> {
  const due = trajectories.flatMap(({ finish_reason, scores, ...rest }) =>
    finish_reason === null || scores.length > 0 ? [] : [toCandidate({ ...rest, finish_reason })],
  );
  if (due.length === 0) return trajectories;

  const scoresByReward = await scoreWithEach(rewards, { ...request, trajectories: due });
  const positions = new Map(due.map(({ id }, position) => [id, position]));
  return trajectories.map((trajectory) => {
    const position = positions.get(trajectory.id);
    if (position === undefined) return trajectory;
    const scores = scoresByReward.flatMap((ofReward) => ofReward[position] ?? []);
    return { ...trajectory, scores, reward: combineScores(rewards, scores) };
  });
}
