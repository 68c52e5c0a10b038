import { findScorable, insertRescore, type NewRescore } from "../../db/rescores.ts";
import { findRun } from "../../db/runs/find.ts";
import type { Scope } from "../../db/scope.ts";
import type { RescoreSource } from "../../db/tables/rewards.ts";
import { newId } from "../../schemas/ids.ts";
import { Problem } from "../../schemas/problem.ts";
import type { CreateRescore } from "../../schemas/rescore.ts";
import type { Trace } from "../../schemas/trace.ts";
import { requireDefinition } from "../definitions/lookup.ts";
import type { Context } from "../platform.ts";
import { checkBacklog } from "../quotas.ts";
import { pinRewards } from "../rewards/rewards.ts";
import { advanceRescore } from "./advance.ts";

async function sourceOf(scope: Scope, request: CreateRescore): Promise<RescoreSource> {
  const { run: name, rollout_ids = [], from_step = null, to_step = null } = request;
  if (name !== undefined) {
    const found = await findRun(scope, { name });
    if (found) return { run_id: found.run.id, from_step, to_step };
    throw new Problem(
      400,
      "unknown_name",
      `run: there is no run "${name}". GET /v1/runs lists them.`,
    );
  }
  const scorable = await findScorable(scope, rollout_ids);
  const index = rollout_ids.findIndex((id) => !scorable.has(id));
  if (index === -1) return { rollout_ids };
  const detail = `rollout_ids[${index}]: no rollout with stored trajectories has this id. Leave it out.`;
  throw new Problem(400, "unknown_name", detail);
}

export async function prepareRescore(
  context: Context,
  request: CreateRescore,
  trace: Trace | null,
): Promise<NewRescore> {
  const { scope } = context;
  const wanted = { name: request.reward, version: request.version };
  const { name, version } = await requireDefinition(scope, "reward", wanted, "reward");
  const { rewards, needs } = await pinRewards(context, [{ name, version }]);
  const spec = { rewards, trace, timeout_seconds: request.timeout_seconds };
  return { id: newId("rescore"), spec, needs, source: await sourceOf(scope, request) };
}

/** Runs in a transaction, and returns its id. */
export async function startRescore(context: Context, rescore: NewRescore): Promise<string> {
  await checkBacklog(context.scope);
  await insertRescore(context.scope, rescore);
  await advanceRescore(context, rescore.id);
  return rescore.id;
}
