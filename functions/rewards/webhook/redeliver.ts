import { findScorable } from "../../../db/rescores.ts";
import { wakeRollout } from "../../../db/rollouts/lease.ts";
import { afterCommit, type Scope } from "../../../db/scope.ts";
import { closeCircuit } from "../../../db/webhooks/circuits.ts";
import { makeDueNow } from "../../../db/webhooks/deliveries.ts";
import { findDelivery, type LoggedDelivery } from "../../../db/webhooks/log.ts";
import type { Redelivery } from "../../../schemas/delivery.ts";
import { notFound, Problem } from "../../../schemas/problem.ts";
import { CreateRescore } from "../../../schemas/rescore.ts";
import type { Trace } from "../../../schemas/trace.ts";
import type { Context } from "../../platform.ts";
import { prepareRescore, startRescore } from "../../rescores/create.ts";

export async function requireDelivery(scope: Scope, id: string): Promise<LoggedDelivery> {
  const delivery = await findDelivery(scope, id);
  if (!delivery) throw notFound("delivery", id);
  return delivery;
}

/**
 * Runs in a transaction. A delivery that its rollout still waits for is sent again now. For one
 * that is over, the rollout is rescored, since its reward may already have been trained on.
 */
export async function redeliver(
  context: Context,
  id: string,
  trace: Trace | null,
): Promise<Redelivery> {
  const { platform, scope } = context;
  const { status, endpoint, job_id, rollout_id, reward_name, reward_version } =
    await requireDelivery(scope, id);
  // Whoever asks for this believes that the endpoint is back.
  await closeCircuit(scope, endpoint);
  if (status !== "abandoned" && (await makeDueNow(scope, id))) {
    await wakeRollout(scope.db, job_id);
    afterCommit(scope, () => platform.signals.notify("work"));
    return { rescore_id: null };
  }
  if ((await findScorable(scope, [rollout_id])).size === 0) {
    const detail = `The rollout ${rollout_id} has no stored trajectories: it is unfinished, or failed or was cancelled.`;
    throw new Problem(409, "nothing_to_score", detail);
  }
  const request = { reward: reward_name, version: reward_version, rollout_ids: [rollout_id] };
  const rescore = await prepareRescore(context, CreateRescore.parse(request), trace);
  return { rescore_id: await startRescore(context, rescore) };
}
