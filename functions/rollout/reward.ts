import type { PinnedReward } from "../../schemas/definitions.ts";
import type { Score } from "../../schemas/rollout.ts";
import type { Trajectory } from "../recipes/effects.ts";
import { toCandidate } from "../rewards/candidate.ts";
import { combineScores } from "../rewards/rewards.ts";
import type { Scorer, ScoringRequest } from "../rewards/scorer.ts";

export type OpenReward = PinnedReward & { scorer: Scorer };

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

  const scoresByReward = await Promise.all(
    rewards.map(async ({ name, version, scorer }): Promise<Score[]> => {
      const judgements = await scorer({ ...request, trajectories: due });
      return judgements.map((judged) => ({
        reward_name: name,
        reward_version: version,
        ...judged,
      }));
    }),
  );
  const positions = new Map(due.map(({ id }, position) => [id, position]));
  return trajectories.map((trajectory) => {
    const position = positions.get(trajectory.id);
    if (position === undefined) return trajectory;
    const scores = scoresByReward.flatMap((ofReward) => ofReward[position] ?? []);
    return { ...trajectory, scores, reward: combineScores(rewards, scores) };
  });
}
