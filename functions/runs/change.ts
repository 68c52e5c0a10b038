import { repinPolicy } from "../../db/rollouts/enqueue.ts";
import { addEvent } from "../../db/runs/events.ts";
import type { RunState } from "../../db/runs/find.ts";
import type { Scope } from "../../db/scope.ts";
import type { Definition } from "../../db/tables/definitions.ts";
import type { RunRow } from "../../db/tables/runs.ts";
import type { RewardChoices } from "../../schemas/definitions.ts";
import { invalid } from "../../schemas/problem.ts";
import type { PatchRun } from "../../schemas/run.ts";
import { joinNeeds } from "../capabilities.ts";
import { requireDefinition } from "../definitions/lookup.ts";
import type { Context } from "../platform.ts";
import { needsOf } from "../policies/backend.ts";
import { pinRewards } from "../rewards/rewards.ts";
import { checkLogprobsMode, checkRewards } from "./create.ts";
import { requireRun } from "./lookup.ts";
import { planRun } from "./plan.ts";

async function policyOf(scope: Scope, { settings }: RunRow): Promise<Definition<"policy"> | null> {
  const { policy: name, policy_definition_version: version } = settings;
  if (name === null || version === null) return null;
  return requireDefinition(scope, "policy", { name, version });
}

/** Rollouts that are already admitted keep the rewards that they have. */
async function changeRewards(
  context: Context,
  { run }: RunState,
  chosen: RewardChoices,
): Promise<object> {
  const { rewards, needs } = await pinRewards(context, chosen);
  checkRewards(rewards, run.task_set === null);
  const policy = await policyOf(context.scope, run);
  const change = { before: run.settings.rewards, after: rewards };
  run.settings = { ...run.settings, rewards };
  run.needs = joinNeeds(policy ? needsOf(policy.spec) : [], needs);
  return change;
}

/** Rollouts that are already admitted follow, since the old servers may be gone. */
async function changePolicy(scope: Scope, { run }: RunState, name: string): Promise<object> {
  const before = await policyOf(scope, run);
  const after = await requireDefinition(scope, "policy", { name }, "policy");
  if (after.name !== before?.name || after.model_since !== before.model_since) {
    throw invalid(
      "policy: a run keeps its policy and model, and can only take new addresses or a new key. Start another run.",
    );
  }
  if (run.task_set !== null) checkLogprobsMode(after.spec, run.settings);
  run.settings = { ...run.settings, policy_definition_version: after.version };
  await repinPolicy(scope, run.id, after.version);
  return { before: before.version, after: after.version };
}

/** Runs in a transaction. */
export async function changeRun(context: Context, name: string, patch: PatchRun): Promise<void> {
  const { scope } = context;
  const state = await requireRun(scope, { name }, { lock: true });
  const { rewards, policy, reason = null, feedback_ids } = patch;
  const note = (type: string, change: object): Promise<void> =>
    addEvent(scope, state.run.id, type, {
      ...change,
      reason,
      feedback_ids,
      step: state.progress.next_step,
    });
  if (policy) await note("policy.changed", await changePolicy(scope, state, policy));
  if (rewards) await note("rewards.changed", await changeRewards(context, state, rewards));
  await planRun(context, state);
}
