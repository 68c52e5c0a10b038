// The circuit breaker of an endpoint. It opens after a run of failures, and closes on any success.
import { type SQL, sql } from "drizzle-orm";
import { query } from "../database.ts";
import type { Scope } from "../scope.ts";

/** Long enough that an endpoint which fails every other call does not reach it. */
export const FAILURES_TO_OPEN = 20;

export interface Circuit {
  /** Of the last failure. */
  error: string;
  openSeconds: number;
  probeInSeconds: number;
}

function isOf(scope: Scope, endpoint: string): SQL {
  return sql`circuits.project_id = ${scope.projectId} and circuits.endpoint = ${endpoint}`;
}

/** A row of `circuits` as a `Circuit`, if it is open. */
export const CIRCUIT = sql`case when opened_at is not null then jsonb_build_object(
  'error', circuits.error,
  'openSeconds', extract(epoch from now() - opened_at),
  'probeInSeconds', extract(epoch from probe_at - now())) end`;

export async function countFailure(scope: Scope, endpoint: string, error: string): Promise<void> {
  const opens = sql`circuits.failures + 1 >= ${FAILURES_TO_OPEN}`;
  await scope.db.execute(sql`
    insert into circuits (project_id, endpoint, failures, error)
    values (${scope.projectId}, ${endpoint}, 1, ${error})
    on conflict (project_id, endpoint) do update set
      failures = circuits.failures + 1,
      error = excluded.error,
      opened_at = coalesce(circuits.opened_at, case when ${opens} then now() end),
      probe_at = coalesce(circuits.probe_at, case when ${opens} then now() + interval '1 second' end)`);
}

export async function closeCircuit(scope: Scope, endpoint: string): Promise<void> {
  await scope.db.execute(sql`delete from circuits where ${isOf(scope, endpoint)}`);
}

/** Lets one caller through if a probe is due. Probes grow rarer, to one in 15 seconds. */
export async function takeProbe(scope: Scope, endpoint: string): Promise<boolean> {
  const taken = await query(
    scope.db,
    sql`
    update circuits
    set probe_at = now() + least(interval '15 seconds', interval '1 second' + (now() - opened_at) / 4)
    where ${isOf(scope, endpoint)} and probe_at <= now()
    returning 1`,
  );
  return taken.length > 0;
}
