import type { Scope } from "../../db/scope.ts";
import type { Definition } from "../../db/tables/definitions.ts";
import type { Need } from "../../db/tables/rollouts.ts";
import type { PinnedReward, RewardChoices } from "../../schemas/definitions.ts";
import { newId } from "../../schemas/ids.ts";
import { invalid } from "../../schemas/problem.ts";
import type { RewardSpec, ScoreReply, ScoreRequest } from "../../schemas/rewards/reward.ts";
import type { Score } from "../../schemas/rollout.ts";
import { toTask } from "../../schemas/task.ts";
import { joinNeeds, requireHere, requireSomewhere } from "../capabilities.ts";
import { DefinitionCache } from "../definitions/cache.ts";
import { requireDefinition } from "../definitions/lookup.ts";
import type { Context } from "../platform.ts";
import { kindOf } from "./kinds.ts";
import { openScorer, rewardContextOf } from "./open.ts";
import type { Candidate } from "./scorer.ts";

const MAX_PARTS = 64;

/** With those of all the rewards that it is made of. It refuses one that is made of too many. */
export async function needsOfReward(scope: Scope, reward: { spec: RewardSpec }): Promise<Need[]> {
  const specs = [reward.spec];
  const needs: Need[][] = [];
  for (const spec of specs) {
    const kind = kindOf(spec);
    needs.push((await kind.needs?.(scope, spec)) ?? []);
    for (const part of kind.parts?.(spec) ?? []) {
      specs.push((await requireDefinition(scope, "reward", part)).spec);
    }
    if (specs.length > MAX_PARTS) {
      throw invalid(`The reward is made of over ${MAX_PARTS} others, all told. Use fewer.`);
    }
  }
  return joinNeeds(...needs);
}

/** Fixes each chosen reward at its present version, and says what they need of an instance. */
export async function pinRewards(
  { platform, scope }: Context,
  choices: RewardChoices,
): Promise<{ rewards: PinnedReward[]; needs: Need[] }> {
  const rewards: PinnedReward[] = [];
  const needsOfEach: Need[][] = [];
  for (const [index, choice] of choices.entries()) {
    const field = `rewards[${index}]`;
    const wanted = typeof choice === "string" ? { name: choice } : choice;
    if (rewards.some(({ name }) => name === wanted.name)) {
      throw invalid(`${field}: "${wanted.name}" is named twice. Name it once, with a weight.`);
    }
    const reward = await requireDefinition(scope, "reward", wanted, field);
    const needs = await needsOfReward(scope, reward);
    await requireSomewhere(platform, needs, field);
    const { name, version } = reward;
    rewards.push({ name, version, weight: wanted.weight ?? 1, trained: wanted.trained ?? true });
    needsOfEach.push(needs);
  }
  return { rewards, needs: joinNeeds(...needsOfEach) };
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
  context: Context,
  reward: Definition<"reward">,
  request: ScoreRequest,
  signal: AbortSignal,
): Promise<ScoreReply> {
  await requireHere(context.platform, await needsOfReward(context.scope, reward), reward.name);
  const task = toTask(request.task);
  const trajectory: Candidate = {
    id: newId("traj"),
    text: request.response,
    messages: [...task.messages, { role: "assistant", content: request.response }],
    finish_reason: "stop",
    tokens: null,
  };
  const scorer = await openScorer(rewardContextOf(context, new DefinitionCache(), null), reward);
  const [judged] = await scorer({
    rolloutId: newId("ro"),
    task,
    trajectories: [trajectory],
    signal,
  });
  return judged as ScoreReply;
}
