import { asc, eq, getTableColumns, type SQL, sql } from "drizzle-orm";
import type { Page, PageQuery } from "../schemas/common.ts";
import { asJsonb, type Database, only, query, textArray } from "./database.ts";
import { afterCursor, toPage } from "./paging.ts";
import { owned, type Scope } from "./scope.ts";
import { type RescoreRow, type RescoreSource, rescores } from "./tables/rewards.ts";
import { IS_UNFINISHED, type RolloutRow } from "./tables/rollouts.ts";

export type NewRescore = Pick<RescoreRow, "id" | "spec" | "needs" | "source">;

export async function insertRescore(scope: Scope, rescore: NewRescore): Promise<void> {
  const counts = { scored: 0, unscored: 0, failed: 0 };
  const row = { ...rescore, project_id: scope.projectId, status: "running" as const, counts };
  await scope.db.insert(rescores).values(row);
}

export async function lockRescore(scope: Scope, id: string): Promise<RescoreRow | undefined> {
  const isMatch = owned(scope, rescores, eq(rescores.id, id));
  const [rescore] = await scope.db.select().from(rescores).where(isMatch).for("update");
  return rescore;
}

export async function saveRescore(scope: Scope, rescore: RescoreRow): Promise<void> {
  const { id, status, cursor, counts, last_error } = rescore;
  const isMatch = owned(scope, rescores, eq(rescores.id, id));
  await scope.db.update(rescores).set({ status, cursor, counts, last_error }).where(isMatch);
}

export type RescoreOverview = RescoreRow & {
  running: number;
  /** What one of its waiting rows waits for. */
  waiting_on: string | null;
};

function selectOverviews(
  scope: Scope,
  condition: SQL | undefined,
  limit: number,
): Promise<RescoreOverview[]> {
  const rows = sql`from rollouts where rescore_id = rescores.id and available_at > now()`;
  const running = sql<number>`(select count(*)::int ${rows} and rollouts.status = 'running')`;
  const waiting_on = sql<
    string | null
  >`(select max(waiting_on) ${rows} and rollouts.status = 'waiting')`;
  return scope.db
    .select({ ...getTableColumns(rescores), running, waiting_on })
    .from(rescores)
    .where(owned(scope, rescores, condition))
    .orderBy(asc(rescores.seq))
    .limit(limit);
}

export async function findRescore(scope: Scope, id: string): Promise<RescoreOverview | undefined> {
  const [rescore] = await selectOverviews(scope, eq(rescores.id, id), 1);
  return rescore;
}

export async function listRescores(scope: Scope, page: PageQuery): Promise<Page<RescoreOverview>> {
  const rows = await selectOverviews(scope, afterCursor(rescores.seq, page), page.limit + 1);
  return toPage(rows, page, (rescore) => rescore.seq);
}

/** Those, of any project, with finished rows that an instance did not live to count. */
export function listRescoresToAdvance(
  db: Database,
): Promise<Pick<RescoreRow, "id" | "project_id">[]> {
  return query(
    db,
    sql`
    select id, project_id from rescores where status = 'running'
      and (select coalesce(bool_or(not (${IS_UNFINISHED})), true) from rollouts where rescore_id = rescores.id)`,
  );
}

export type FinishedRow = Pick<RolloutRow, "verdict" | "cause">;

/** Removes a locked rescore's finished rows from the queue, and counts those that are left. */
export async function takeFinishedRows(
  scope: Scope,
  id: string,
): Promise<{ finished: FinishedRow[]; left: number }> {
  const rows = await query<{ finished: FinishedRow[]; left: number }>(
    scope.db,
    sql`
    with taken as (
      delete from rollouts where rescore_id = ${id} and not (${IS_UNFINISHED}) returning verdict, cause
    )
    select (select coalesce(jsonb_agg(taken), '[]') from taken) as finished,
      (select count(*)::int from rollouts where rescore_id = ${id} and ${IS_UNFINISHED}) as left`,
  );
  return only(rows);
}

function isInSource(source: RescoreSource): SQL {
  if ("rollout_ids" in source) return sql`id = any(${textArray(source.rollout_ids)})`;
  const { run_id, from_step, to_step } = source;
  const conditions = [sql`run_id = ${run_id}`];
  if (from_step !== null) conditions.push(sql`step >= ${from_step}`);
  if (to_step !== null) conditions.push(sql`step <= ${to_step}`);
  return sql.join(conditions, sql` and `);
}

/** Queues a row for each of the next `limit` targets, and returns their `seq`s in order. */
export async function enqueueTargets(
  scope: Scope,
  rescore: RescoreRow,
  limit: number,
): Promise<number[]> {
  const { id, source, cursor, spec, needs } = rescore;
  const rows = await query<{ seq: number }>(
    scope.db,
    sql`
    with targets as (
      select id, seq from rollouts
      where project_id = ${scope.projectId} and ${isInSource(source)} and seq > ${cursor}::bigint
        and record is not null and finished_at <= (select created_at from rescores where id = ${id})
      order by seq limit ${limit}
    ), queued as (
      insert into rollouts (id, project_id, status, rescore_id, target_id, spec, needs)
      select ${id} || '_' || seq, ${scope.projectId}, 'queued', ${id}, id, ${asJsonb(spec)}, ${asJsonb(needs)}
      from targets
    )
    select seq::float8 from targets order by 1`,
  );
  return rows.map(({ seq }) => seq);
}

/** Those of `ids` whose trajectories are stored. */
export async function findScorable(scope: Scope, ids: string[]): Promise<Set<string>> {
  const rows = await query<{ id: string }>(
    scope.db,
    sql`
    select id from rollouts
    where project_id = ${scope.projectId} and id = any(${textArray(ids)}) and record is not null`,
  );
  return new Set(rows.map(({ id }) => id));
}
