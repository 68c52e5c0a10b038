import { sql } from "drizzle-orm";
import type { Weights } from "../../schemas/learner.ts";
import { asJsonb, type Database, query, secondsFromNow } from "../database.ts";
import type { Need, RolloutRow, RolloutSpec } from "../tables/rollouts.ts";

/** Every write for a claimed rollout carries this, and is void once another claim follows. */
export type Fenced = Pick<RolloutRow, "id" | "fence">;

export interface Claim
  extends Fenced,
    Pick<RolloutRow, "project_id" | "run_id" | "failed_attempts" | "lost_leases" | "journal"> {
  spec: RolloutSpec;
  /** As JSON. */
  task: string;
  policy_version: number;
  weights: Weights | null;
}

export interface ClaimOptions {
  limit: number;
  capabilities: Need[];
  leaseSeconds: number;
}

/**
 * Leases queued rollouts, and those whose lease ran out, across all projects. A run's rollout gets
 * the run's current version, unless it resumes from a journal that was sampled with another.
 */
export function claimRollouts(db: Database, options: ClaimOptions): Promise<Claim[]> {
  return query(
    db,
    sql`
    with picked as (
      select id, run_id, journal from rollouts
      where status in ('queued', 'running') and available_at <= now()
        and needs <@ ${asJsonb(options.capabilities)}
      order by available_at, seq
      limit ${options.limit}
      for update skip locked
    ), claimed as (
      update rollouts set
        status = 'running',
        fence = rollouts.fence + 1,
        lost_leases = rollouts.lost_leases + (rollouts.status = 'running')::int,
        available_at = ${secondsFromNow(options.leaseSeconds)},
        policy_version = coalesce(current.version, rollouts.policy_version),
        steps_done = coalesce(current.steps_done, rollouts.steps_done)
      from picked
      left join run_policies current on current.run_id = picked.run_id and picked.journal is null
      where rollouts.id = picked.id
      returning rollouts.*
    )
    select id, fence, project_id, run_id, failed_attempts, lost_leases, journal, spec, policy_version,
      coalesce(task, (
        select body from tasks where task_set = claimed.task_set and index = claimed.task_index
      )) as task,
      (
        select weights from policy_versions
        where project_id = claimed.project_id and policy = claimed.spec->'policy'->>'name'
          and version = claimed.policy_version
      ) as weights
    from claimed
    order by seq`,
  );
}
