import { enqueueTargets, lockRescore, saveRescore, takeFinishedRows } from "../../db/rescores.ts";
import { cancelRowsOfRescore } from "../../db/rollouts/give-up.ts";
import { afterCommit, transact } from "../../db/scope.ts";
import type { Context } from "../platform.ts";

/** How many of its rollouts are in the queue at once, however long the run is. */
const WINDOW = 512;

/** Counts a rescore's finished rows and queues the next ones; or, with `cancel`, ends it. */
export function advanceRescore(
  { platform, scope: outside }: Context,
  id: string,
  { cancel = false } = {},
): Promise<void> {
  return transact(outside, async (scope) => {
    const rescore = await lockRescore(scope, id);
    if (rescore?.status !== "running") return;
    if (cancel) await cancelRowsOfRescore(scope, id);

    const { finished, left } = await takeFinishedRows(scope, id);
    for (const { verdict, cause } of finished) {
      if (verdict === "cancelled") continue;
      rescore.counts[verdict === "unscored" || verdict === "failed" ? verdict : "scored"]++;
      rescore.last_error = cause ?? rescore.last_error;
    }
    const queued = cancel ? [] : await enqueueTargets(scope, rescore, WINDOW - left);
    rescore.cursor = queued.at(-1) ?? rescore.cursor;
    if (left + queued.length === 0) rescore.status = cancel ? "cancelled" : "succeeded";
    await saveRescore(scope, rescore);

    afterCommit(scope, () => {
      if (queued.length > 0) platform.signals.notify("work");
      if (rescore.status !== "running") platform.signals.notify(`rescore:${id}`);
    });
  });
}
