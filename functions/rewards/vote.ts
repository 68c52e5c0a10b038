// Rewards without labels: the trajectories of a rollout vote with their answers.
import type { VoteReward } from "../../schemas/rewards/vote.ts";
import { isTruncated } from "../../schemas/sampling.ts";
import { answerOf, isSameAnswer } from "./math/verify.ts";
import { withoutReasoning } from "./reply.ts";
import { type Candidate, type RewardKind, scored, unscored } from "./scorer.ts";

const EPSILON = 1e-6;

/** The trajectories that gave one answer. */
type Camp = Candidate[];

function campsBy<Key>(
  trajectories: Candidate[],
  keyOf: (trajectory: Candidate) => Key | null,
  isSame: (a: Key, b: Key) => boolean,
): Camp[] {
  const camps: { key: Key; members: Camp }[] = [];
  for (const trajectory of trajectories) {
    const key = keyOf(trajectory);
    if (key === null) continue;
    const camp = camps.find((other) => isSame(other.key, key));
    if (camp) camp.members.push(trajectory);
    else camps.push({ key, members: [trajectory] });
  }
  return camps.map(({ members }) => members);
}

function campsOf(trajectories: Candidate[], { compare, extract }: VoteReward): Camp[] {
  if (compare === "math") {
    const readingsOf = (one: Candidate) => {
      const readings = answerOf(one, extract)?.readings;
      return readings?.length ? readings : null;
    };
    return campsBy(trajectories, readingsOf, isSameAnswer);
  }
  const textOf = ({ text, finish_reason }: Candidate): string | null =>
    (!isTruncated(finish_reason) && withoutReasoning(text).trim()) || null;
  return campsBy(trajectories, textOf, (a, b) => a === b);
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/** Answers that tie for the most votes share the point, so the order of sampling decides nothing. */
function majorityScores(camps: Camp[]): number[] {
  const most = Math.max(...camps.map((camp) => camp.length));
  const leaders = camps.filter((camp) => camp.length === most).length;
  return camps.map((camp) => (camp.length === most ? 1 / leaders : 0));
}

/**
 * DARE (arXiv 2601.21804). Its uncertainty is the mean entropy of a reply's tokens, which we
 * estimate by the mean negative log-probability of those that were sampled.
 */
function dareScores(camps: Camp[], { bonus, prune_below }: VoteReward): number[] {
  const answers = camps.map((camp) => {
    const surprises = camp.map(({ tokens }) => Math.max(0, -(tokens?.meanLogprob ?? 0)));
    const uncertainty = sum(surprises) / camp.length;
    return { votes: camp.length, uncertainty, weight: camp.length / (uncertainty + EPSILON) };
  });
  const weights = answers.map(({ weight }) => weight);
  const leastKept = Math.min(prune_below * sum(weights), Math.max(...weights));
  const kept = answers.filter(({ weight }) => weight >= leastKept);
  const keptWeight = sum(kept.map(({ weight }) => weight));
  const keptVotes = sum(kept.map(({ votes }) => votes));
  return answers.map(({ votes, uncertainty, weight }) => {
    if (weight < leastKept) return 0;
    return weight / keptWeight + bonus * (1 - votes / keptVotes) * (1 - Math.min(1, uncertainty));
  });
}

export const vote: RewardKind<VoteReward> = {
  open:
    (_, spec) =>
    async ({ trajectories }) => {
      const count = trajectories.length;
      if (count < 2) {
        return trajectories.map(() =>
          unscored('A vote needs several replies. Sample with "n" of 2 or more.'),
        );
      }
      if (spec.method === "dare" && trajectories.some(({ tokens }) => tokens === null)) {
        return trajectories.map(() => unscored('"dare" needs log-probabilities. Use "majority".'));
      }
      const camps = campsOf(trajectories, spec);
      const scores = spec.method === "dare" ? dareScores(camps, spec) : majorityScores(camps);
      return trajectories.map((trajectory) => {
        const index = camps.findIndex((camp) => camp.includes(trajectory));
        const votes = camps[index]?.length ?? 0;
        const feedback =
          votes === 0
            ? "The reply gives no final answer."
            : `${votes} of ${count} replies give this answer.`;
        return scored(scores[index] ?? 0, feedback, { vote_share: votes / count });
      });
    },
};
