// Rewards in order of cost, as IaCGen checks format, then syntax, then deployment. A trajectory
// goes no further than the first stage that it fails.
import type { GatesReward, Stage } from "../../schemas/rewards/gates.ts";
import { requireDefinition } from "../definitions/lookup.ts";
import {
  type Judgement,
  type RewardKind,
  type Scorer,
  type ScoringRequest,
  scored,
  unscored,
} from "./scorer.ts";

type FullStage = Required<Stage>;
type OpenStage = FullStage & { scorer: Scorer };

/** `prepare` has filled in every field. */
function stagesOf({ stages }: GatesReward): FullStage[] {
  return stages as FullStage[];
}

function passes({ min_score }: FullStage, { score }: Judgement): boolean {
  return score !== null && score >= min_score;
}

/** From what each stage that the trajectory reached has said. */
function conclude(stages: FullStage[], stopScore: number, said: Judgement[]): Judgement {
  const stage = stages[said.length - 1] as FullStage;
  const last = said.at(-1) as Judgement;
  const place = `Stage ${said.length} of ${stages.length}, "${stage.name}",`;
  if (last.score === null) return unscored(`${place} gave no score. ${last.error}`);

  const metrics: Record<string, number> = {};
  let total = said.length < stages.length ? stopScore : 0;
  for (const [index, { name, weight }] of stages.slice(0, said.length).entries()) {
    const score = said[index]?.score ?? 0;
    metrics[name] = score;
    total += weight * score;
  }
  const hasPassed = passes(stage, last);
  metrics.stages_passed = hasPassed ? said.length : said.length - 1;
  const feedback = hasPassed ? last.feedback : `${place} failed. ${last.feedback ?? ""}`.trim();
  return scored(total, feedback, metrics);
}

async function runStages(stages: OpenStage[], request: ScoringRequest): Promise<Judgement[][]> {
  const entries = request.trajectories.map((trajectory) => ({
    trajectory,
    said: [] as Judgement[],
  }));
  let going = entries;
  for (const stage of stages) {
    if (going.length === 0) break;
    const trajectories = going.map(({ trajectory }) => trajectory);
    const judgements = await stage.scorer({ ...request, trajectories });
    for (const [index, judgement] of judgements.entries()) going[index]?.said.push(judgement);
    going = going.filter((_, index) => passes(stage, judgements[index] as Judgement));
  }
  return entries.map(({ said }) => said);
}

export const gates: RewardKind<GatesReward> = {
  async prepare({ scope }, spec) {
    const stages: FullStage[] = [];
    for (const [index, given] of spec.stages.entries()) {
      const wanted: Stage = typeof given === "string" ? { name: given } : given;
      const { name, version } = await requireDefinition(
        scope,
        "reward",
        wanted,
        `stages[${index}]`,
      );
      const { min_score = 1, weight = index === spec.stages.length - 1 ? 1 : 0 } = wanted;
      stages.push({ name, version, min_score, weight });
    }
    return { ...spec, stages };
  },

  parts: stagesOf,

  async open({ openReward }, spec) {
    const stages = await Promise.all(
      stagesOf(spec).map(async (stage) => ({ ...stage, scorer: await openReward(stage) })),
    );
    return async (request) =>
      (await runStages(stages, request)).map((said) => conclude(stages, spec.stop_score, said));
  },
};
