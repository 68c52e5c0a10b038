// Reads back, through the API, what a smoke run did.
import { type Client, collect } from "../../../../clients/typescript/client.ts";
import type { PolicyVersion } from "../../../../schemas/learner.ts";
import type { Rollout } from "../../../../schemas/rollout.ts";
import type { Run, StepMetrics } from "../../../../schemas/run.ts";
import type { SmokeTask } from "./tasks.ts";

export interface Sample {
  rollout: Rollout;
  /** The step that trained on it; for the rollout made after the run, the number of steps. */
  step: number;
  /** Every version that its sampled tokens carry. */
  tokenVersions: number[];
}

export interface Evidence {
  tasks: SmokeTask[];
  steps: number;
  trained: Sample[];
  afterwards: Sample;
  versions: PolicyVersion[];
  metrics: StepMetrics[];
}

async function toSample(client: Client, rollout: Rollout, step: number): Promise<Sample> {
  const versions = new Set<number>();
  for (const { id } of rollout.trajectories) {
    for (const { policy_versions, loss_mask } of (await client.rollouts.tokens(id)).sequences) {
      for (const version of policy_versions.filter((_, at) => loss_mask[at])) versions.add(version);
    }
  }
  return { rollout, step, tokenVersions: [...versions] };
}

export async function gatherEvidence(
  client: Client,
  run: Run,
  tasks: SmokeTask[],
  afterwards: Rollout,
): Promise<Evidence> {
  const trained: Sample[] = [];
  for await (const { id, step } of client.runs.rollouts(run.name, { disposition: "batched" })) {
    trained.push(await toSample(client, await client.runs.rollout(run.name, id), step ?? 0));
  }
  return {
    tasks,
    steps: run.step,
    trained,
    afterwards: await toSample(client, afterwards, run.step),
    versions: await collect(client.runs.versions(run.name)),
    metrics: await collect(client.runs.metrics(run.name)),
  };
}
