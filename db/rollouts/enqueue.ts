import { sql } from "drizzle-orm";
import { recordset, secondsFromNow } from "../database.ts";
import type { Scope } from "../scope.ts";
import { type RolloutRow, rollouts } from "../tables/rollouts.ts";

export type NewRollout = Pick<RolloutRow, "id" | "spec" | "needs"> &
  (
    | Pick<RolloutRow, "task" | "policy_version" | "steps_done">
    | Pick<RolloutRow, "run_id" | "task_set" | "task_index" | "disposition">
  );

export async function enqueueRollouts(
  scope: Scope,
  rows: NewRollout[],
  delaySeconds = 0,
): Promise<void> {
  const columns = sql`id, spec, needs, task, policy_version, steps_done,
    run_id, task_set, task_index, disposition`;
  await scope.db.execute(sql`
    insert into rollouts (project_id, status, available_at, ${columns})
    select ${scope.projectId}, 'queued', ${secondsFromNow(delaySeconds)}, ${columns}
    from ${recordset(rollouts, rows)}`);
}
