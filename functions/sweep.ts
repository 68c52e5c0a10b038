import { deleteExpiredIdempotencyKeys } from "../db/idempotency.ts";
import { listRunsToPlan } from "../db/runs/find.ts";
import { causeOf } from "./log.ts";
import { contextOf, type Platform } from "./platform.ts";
import { planRunById } from "./runs/plan.ts";

/** Does what an instance that stopped may have left undone. Any number may run at once. */
export async function sweep(platform: Platform): Promise<void> {
  for (const { id, project_id } of await listRunsToPlan(platform.db)) {
    await planRunById(contextOf(platform, project_id), id).catch((error: unknown) => {
      platform.log("error", "A planning step failed.", { run_id: id, cause: causeOf(error) });
    });
  }
  await deleteExpiredIdempotencyKeys(platform.db);
}
