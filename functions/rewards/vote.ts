// Rewards without labels: the trajectories of a rollout vote with their answers.
import type { VoteReward } from "../../schemas/rewards/vote.ts";
import { isTruncated } from "../../schemas/sampling.ts";
import type { Answer } from "./math/answer.ts";
import { createPauses } from "./math/pauses.ts";
import { withoutReasoning } from "./reply.ts";
import {
  type Candidate,
  type RewardKind,
  type ScoringRequest,
  scored,
  unscored,
} from "./scorer.ts";

const EPSILON = 1e-6;

/** The trajectories that gave one answer. */
type Camp = Candidate[];

async function campsBy<Key>(
  { trajectories, signal }: ScoringRequest,
  keyOf: (trajectory: Candidate) => Key | null,
  isSame: (a: Key, b: Key) => boolean,
): Promise<Camp[]> {
  const camps: { key: Key; members: Camp }[] = [];
  const pauseIfDue = createPauses(signal);
  async function campWith(key: Key): Promise<Camp> {
    for (const camp of camps) {
      await pauseIfDue();
      if (isSame(camp.key, key)) return camp.members;
    }
    const members: Camp = [];
    camps.push({ key, members });
    return members;
  }
  for (const trajectory of trajectories) {
    await pauseIfDue();
    const key = keyOf(trajectory);
    if (key !== null) (await campWith(key)).push(trajectory);
  }
  return camps.map(({ members }) => members);
}

async function campsOf(request: ScoringRequest, { compare, extract }: VoteReward): Promise<Camp[]> {
  if (compare === "math") {
    const { answerOf, isSameAnswer } = await import("./math/verify.ts");
    const readingsOf = (one: Candidate): Answer[] | null => {
      const readings = answerOf(one, extract)?.readings;
      return readings?.length ? readings : null;
    };
    return campsBy(request, readingsOf, isSameAnswer);
  }
  const textOf = ({ text, finish_reason }: Candidate): string | null =>
    (!isTruncated(finish_reason) && withoutReasoning(text).trim()) || null;
  return campsBy(request, textOf, (a, b) => a === b);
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
  open: (_, spec) => async (request) => {
    const { trajectories } = request;
    const count = trajectories.length;
    if (count < 2) {
      return trajectories.map(() =>
        unscored('A vote needs several replies. Sample with "n" of 2 or more.'),
      );
    }
    if (spec.method === "dare" && trajectories.some(({ tokens }) => tokens === null)) {
      return trajectories.map(() => unscored('"dare" needs log-probabilities. Use "majority".'));
    }
    const camps = await campsOf(request, spec);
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
