import { eq, sql } from "drizzle-orm";
import { secondsFromNow } from "../database.ts";
import { owned, type Scope } from "../scope.ts";
import { type RunPolicyRow, runPolicies } from "../tables/runs.ts";

export interface Grant {
  lease: string;
  learner: string;
  seconds: number;
}

/** Replaces the lease of a locked run, which fences whoever held it. */
export async function grantLease(scope: Scope, runId: string, grant: Grant): Promise<void> {
  const { lease, learner, seconds } = grant;
  await scope.db
    .update(runPolicies)
    .set({ lease, learner, lease_seconds: seconds, lease_expires_at: secondsFromNow(seconds) })
    .where(owned(scope, runPolicies, eq(runPolicies.run_id, runId)));
}

/**
 * Extends a lease by its own length, and returns the run's progress; undefined if the lease was
 * replaced. One that ran out but that nobody took is still good.
 */
export async function extendLease(
  scope: Scope,
  runId: string,
  lease: string,
): Promise<RunPolicyRow | undefined> {
  const [progress] = await scope.db
    .update(runPolicies)
    .set({ lease_expires_at: sql`now() + make_interval(secs => ${runPolicies.lease_seconds})` })
    .where(owned(scope, runPolicies, eq(runPolicies.run_id, runId), eq(runPolicies.lease, lease)))
    .returning();
  return progress;
}
