import { type FedOutcome, insertFedRollouts } from "../../db/rollouts/commit.ts";
import type { Scope } from "../../db/scope.ts";
import type { RunRow } from "../../db/tables/runs.ts";
import { findVersionAtStep } from "../../db/training/versions.ts";
import type { Feed, FeedReply } from "../../schemas/feed.ts";
import { newId } from "../../schemas/ids.ts";
import { Problem } from "../../schemas/problem.ts";
import type { Context } from "../platform.ts";
import { composeRecipe } from "../recipes/resolve.ts";
import { conclude } from "../rollout/conclude.ts";
import { type StoredOutcomes, storeRecords } from "../rollout/store.ts";
import { toTrajectory } from "./fed-trajectory.ts";
import { requireRun, runOver } from "./lookup.ts";
import { planRunById } from "./plan.ts";

export interface PreparedFeed {
  runId: string;
  stored: StoredOutcomes<Pick<FedOutcome, "fed_id" | "steps_done">>;
}

/** The version that each `step` of the feed stands for. */
async function versionsByStep(scope: Scope, run: RunRow, feed: Feed): Promise<Map<number, number>> {
  const versions = new Map<number, number>();
  for (const step of new Set(feed.rollouts.map(({ step = 0 }) => step))) {
    const found = await findVersionAtStep(scope, run.id, step);
    versions.set(step, found?.version ?? run.settings.start_version);
  }
  return versions;
}

/** Checks every rollout of a feed, filters them and writes their blob. */
export async function prepareFeed(
  context: Context,
  name: string,
  feed: Feed,
): Promise<PreparedFeed> {
  const { platform, scope } = context;
  const { run } = await requireRun(scope, { name });
  if (run.task_set !== null) {
    const detail = `The run "${name}" samples its own rollouts. Feed one that has no dataset.`;
    throw new Problem(409, "run_not_fed", detail);
  }
  if (run.status !== "running") throw runOver(run);

  const { sampling, recipe, on_truncation: onTruncation } = run.settings;
  const stage = { parts: composeRecipe(platform.presets, recipe).filter, onTruncation };
  const versions = await versionsByStep(scope, run, feed);
  const conclusions = feed.rollouts.map(({ id = null, step = 0, trajectories: fed }, position) => {
    const defaults = { sampling, policyVersion: versions.get(step) ?? 0 };
    const trajectories = fed.map((trajectory, index) =>
      toTrajectory(trajectory, defaults, `rollouts[${position}].trajectories[${index}]`),
    );
    const { outcome, record } = conclude(
      newId("ro"),
      { trajectories, groups: [trajectories] },
      stage,
    );
    return { outcome: { ...outcome, fed_id: id, steps_done: step }, record };
  });
  const owner = { projectId: scope.projectId, runId: run.id };
  return { runId: run.id, stored: await storeRecords(platform.blobs, owner, conclusions) };
}

/** Runs in a transaction. The run is locked only for the planning step at its end. */
export async function commitFeed(
  context: Context,
  { runId, stored }: PreparedFeed,
): Promise<FeedReply> {
  const outcomes = stored.forCommit();
  const inserted = await insertFedRollouts(context.scope, runId, outcomes);
  await planRunById(context, runId);
  return { accepted: inserted.length, duplicates: outcomes.length - inserted.length };
}
