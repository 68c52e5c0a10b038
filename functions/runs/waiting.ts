import type { RunOverview } from "../../db/runs/find.ts";
import { admissionHorizon, pauseSeconds } from "./admit.ts";

/** Longer than a healthy instance takes to claim. */
const UNCLAIMED_SECONDS = 2;

function forLearner({ progress, leaseSecondsLeft }: RunOverview): string {
  const batch = `the batch of step ${progress.next_step}`;
  if (leaseSecondsLeft > 0) {
    return `learner: ${JSON.stringify(progress.learner)} has not yet acknowledged ${batch}.`;
  }
  return `learner: ${batch} is ready, and no learner holds the lease. Start one: rollyard learn.`;
}

function forRollouts({ run, progress, pending }: RunOverview): string {
  const { filtered_since_batch: filtered, failure_streak: failures, last_cause } = run.setbacks;
  const ready = pending.count - pending.queued - pending.running;
  const sentences = [
    `rollouts: step ${progress.sealed_steps} needs ${run.settings.rollouts_per_batch}, and ${ready} are ready.`,
    run.task_set === null
      ? `Feed more to POST /v1/runs/${run.name}/rollouts.`
      : `${pending.running} are running and ${pending.queued} queued.`,
  ];
  if (filtered > 0) sentences.push(`The recipe has filtered out ${filtered} since the last batch.`);
  if (failures > 0)
    sentences.push(`The last ${failures} failed or had no score.`, last_cause ?? "");
  if (pending.retry_cause) sentences.push(`Some are being retried. ${pending.retry_cause}`);
  return sentences.join(" ").trim();
}

/** What the run's next step is held up by, as "cause: sentence"; null when the run is over. */
export function waitingOn(overview: RunOverview): string | null {
  const { run, progress, pending } = overview;
  if (run.status !== "running") return null;
  if (progress.next_step < progress.sealed_steps) return forLearner(overview);
  if (run.task_set === null) return forRollouts(overview);

  const step = progress.sealed_steps;
  if (admissionHorizon(overview) <= step) {
    const needed = step - (run.settings.max_staleness ?? 0);
    return `weights: step ${step} needs the learner to publish a version with steps_done ${needed} or more.`;
  }
  if (pauseSeconds(run) > 0) {
    const { failure_streak, last_cause } = run.setbacks;
    return `failures: the last ${failure_streak} rollouts failed or had no score. ${last_cause}`;
  }
  if (pending.unclaimed_seconds > UNCLAIMED_SECONDS && pending.running === 0) {
    const needs = run.needs.join(", ");
    return `instance: ${pending.queued} rollouts are queued, and no instance with ${needs} is free.`;
  }
  return forRollouts(overview);
}
