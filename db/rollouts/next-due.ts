import { sql } from "drizzle-orm";
import { asJsonb, type Database, only, query, secondsFromNow } from "../database.ts";
import { IS_UNFINISHED, type Need } from "../tables/rollouts.ts";

/** A rollout that fell due just after the caller last looked still counts. */
const JUST_DUE_SECONDS = 2;

/** How long until a delayed rollout may be claimed; null if none may within `withinSeconds`. */
export async function secondsUntilNextDue(
  db: Database,
  capabilities: Need[],
  withinSeconds: number,
): Promise<number | null> {
  const rows = await query<{ seconds: number | null }>(
    db,
    sql`
    select extract(epoch from min(available_at) - now())::float8 as seconds from rollouts
    where ${IS_UNFINISHED} and status <> 'running'
      and needs <@ ${asJsonb(capabilities)} and available_at
      between ${secondsFromNow(-JUST_DUE_SECONDS)} and ${secondsFromNow(withinSeconds)}`,
  );
  return only(rows).seconds;
}
