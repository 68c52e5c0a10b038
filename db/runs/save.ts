import { eq, sql } from "drizzle-orm";
import { owned, type Scope } from "../scope.ts";
import { type RunRow, runPolicies, runs } from "../tables/runs.ts";
import type { RunState } from "./find.ts";

export type NewRun = Omit<
  RunRow,
  "project_id" | "seq" | "deleted" | "next_draw" | "planned_at" | "created_at"
>;

/** Returns false if the name is taken. */
export async function insertRun(scope: Scope, run: NewRun): Promise<boolean> {
  const project_id = scope.projectId;
  const inserted = await scope.db
    .insert(runs)
    .values({ ...run, project_id })
    .onConflictDoNothing()
    .returning({ id: runs.id });
  if (inserted.length === 0) return false;
  await scope.db.insert(runPolicies).values({
    project_id,
    run_id: run.id,
    policy: run.settings.policy ?? `run/${run.name}`,
    version: run.settings.start_version,
  });
  return true;
}

/** Writes back what a planning step changed in a locked run. */
export async function saveRun(scope: Scope, { run, progress }: RunState): Promise<void> {
  const { version, steps_done, sealed_steps, next_step } = progress;
  const savedProgress = scope.db.$with("saved_progress").as(
    scope.db
      .update(runPolicies)
      .set({ version, steps_done, sealed_steps, next_step })
      .where(owned(scope, runPolicies, eq(runPolicies.run_id, run.id))),
  );
  const { status, settings, needs, next_draw, totals, setbacks } = run;
  await scope.db
    .with(savedProgress)
    .update(runs)
    .set({ status, settings, needs, next_draw, totals, setbacks, planned_at: sql`now()` })
    .where(owned(scope, runs, eq(runs.id, run.id)));
}
