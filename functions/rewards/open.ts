import type { Definition } from "../../db/tables/definitions.ts";
import { storable } from "../../schemas/common.ts";
import { RewardValue } from "../../schemas/webhook.ts";
import type { DefinitionCache } from "../definitions/cache.ts";
import type { Context } from "../platform.ts";
import type { Job } from "../rollout/job.ts";
import { SecretError } from "../secrets.ts";
import { kindOf } from "./kinds.ts";
import {
  type Judgement,
  oneByOne,
  type RewardContext,
  type Scorer,
  scoringKey,
  unscored,
} from "./scorer.ts";

const MAX_TEXT_CHARACTERS = 65_536;

function storableText(text: string | null): string | null {
  return text && storable(text.slice(0, MAX_TEXT_CHARACTERS));
}

/** Whatever a kind gives, what is stored is a finite score or null, and text that Postgres takes. */
function checked(judgement: Judgement | undefined): Judgement {
  if (judgement === undefined) return unscored("The reward left this trajectory out.");
  const { score, feedback, error, scorer_version, metrics, turns } = judgement;
  if (score !== null && !RewardValue.safeParse(score).success) {
    return unscored(`The reward gave ${score}, which is not a number from -1e30 to 1e30.`);
  }
  const finiteMetrics = Object.entries(metrics ?? {}).filter(([, value]) => Number.isFinite(value));
  return {
    score,
    feedback: storableText(feedback),
    error: storableText(error),
    scorer_version: storableText(scorer_version),
    metrics: metrics && Object.fromEntries(finiteMetrics.map(([name, n]) => [storable(name), n])),
    turns: turns?.map((turn) => ({ ...turn, feedback: storableText(turn.feedback) })) ?? null,
  };
}

export async function openScorer(
  context: RewardContext,
  reward: Definition<"reward">,
): Promise<Scorer> {
  let scorer: Scorer;
  try {
    scorer = await kindOf(reward.spec).open(context, reward.spec, reward);
  } catch (error) {
    if (!(error instanceof SecretError)) throw error;
    return oneByOne(() => unscored(error.message));
  }
  const score: Scorer = async (request) => {
    const judgements = await scorer(request);
    return request.trajectories.map((_, index) => checked(judgements[index]));
  };
  const { job } = context;
  if (job === null) return score;
  // While one reward keeps the rollout waiting, the others must not be asked again.
  return (request) => job.remember(scoringKey(reward, request.trajectories), () => score(request));
}

export function rewardContextOf(
  { platform, scope }: Context,
  definitions: DefinitionCache,
  job: Job | null,
): RewardContext {
  const context: RewardContext = {
    platform,
    scope,
    definitions,
    job,
    openReward: async (pinned) =>
      openScorer(context, await definitions.get(scope, "reward", pinned)),
  };
  return context;
}
