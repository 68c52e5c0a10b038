import { asc, eq } from "drizzle-orm";
import type { Page, PageQuery } from "../../schemas/common.ts";
import { afterCursor, toPage } from "../paging.ts";
import { owned, type Scope } from "../scope.ts";
import { type RunEventRow, runEvents } from "../tables/runs.ts";

/** The caller holds the run's lock, so events commit in order and a cursor skips none. */
export async function addEvent(
  scope: Scope,
  runId: string,
  type: string,
  data: Record<string, unknown> = {},
): Promise<void> {
  await scope.db
    .insert(runEvents)
    .values({ project_id: scope.projectId, run_id: runId, type, data });
}

export async function listEvents(
  scope: Scope,
  runId: string,
  page: PageQuery,
): Promise<Page<RunEventRow>> {
  const rows = await scope.db
    .select()
    .from(runEvents)
    .where(owned(scope, runEvents, eq(runEvents.run_id, runId), afterCursor(runEvents.seq, page)))
    .orderBy(asc(runEvents.seq))
    .limit(page.limit + 1);
  return toPage(rows, page, (event) => event.seq);
}
