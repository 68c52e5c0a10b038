// Citations live in the rollout's own row, so retention's lock on it settles any race between them.
import { eq, isNotNull, isNull, sql } from "drizzle-orm";
import { owned, type Scope } from "../scope.ts";
import { type RolloutRow, rollouts } from "../tables/rollouts.ts";

/** Returns false if the rollout is gone, or retention has taken its trajectories. */
export async function addCitation(scope: Scope, id: string, by: string): Promise<boolean> {
  const others = sql`(coalesce(${rollouts.cited_by}, '[]') - ${by}::text)`;
  const cited = await scope.db
    .update(rollouts)
    .set({ cited_by: sql`${others} || jsonb_build_array(${by}::text)` })
    .where(owned(scope, rollouts, eq(rollouts.id, id), isNull(rollouts.released_at)))
    .returning({ id: rollouts.id });
  return cited.length > 0;
}

export async function removeCitation(scope: Scope, id: string, by: string): Promise<void> {
  await scope.db
    .update(rollouts)
    .set({ cited_by: sql`nullif(${rollouts.cited_by} - ${by}::text, '[]')` })
    .where(owned(scope, rollouts, eq(rollouts.id, id)));
}

export async function findCitedRollout(
  scope: Scope,
  runId: string,
): Promise<Pick<RolloutRow, "id" | "cited_by"> | undefined> {
  const [cited] = await scope.db
    .select({ id: rollouts.id, cited_by: rollouts.cited_by })
    .from(rollouts)
    .where(owned(scope, rollouts, eq(rollouts.run_id, runId), isNotNull(rollouts.cited_by)))
    .limit(1);
  return cited;
}
