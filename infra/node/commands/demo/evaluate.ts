import { type Client, collect } from "../../../../clients/typescript/client.ts";
import { deriveSeed } from "../../../../schemas/random.ts";
import type { Sampling } from "../../../../schemas/sampling.ts";
import { causeOfFailure } from "../train-to-end.ts";

const CONCURRENT_ROLLOUTS = 48;
const REPLIES_PER_TASK = 4;

export interface Evaluation {
  policy: string;
  version: number;
  dataset: string;
  reward: string;
  sampling: Sampling & { seed: number };
}

/** The mean reward of one version on a dataset. */
export async function evaluate(client: Client, evaluation: Evaluation): Promise<number> {
  const { policy, version, dataset, reward, sampling } = evaluation;
  const tasks = await collect(client.datasets.tasks(dataset));
  const rewards: number[] = [];

  // The workers share one iterator, so each task is taken once.
  const queue = tasks.entries();
  const work = async (): Promise<void> => {
    for (const [index, task] of queue) {
      const rollout = await client.rollouts.complete({
        policy,
        policy_version: version,
        task,
        n: REPLIES_PER_TASK,
        rewards: [reward],
        sampling: { ...sampling, seed: deriveSeed(sampling.seed, "evaluation", index) },
      });
      const scored = rollout.trajectories.flatMap((trajectory) => trajectory.reward ?? []);
      if (scored.length < REPLIES_PER_TASK) {
        throw new Error(`A rollout on "${dataset}" has no reward: ${causeOfFailure(rollout)}`);
      }
      rewards.push(...scored);
    }
  };
  await Promise.all(Array.from({ length: CONCURRENT_ROLLOUTS }, work));
  return rewards.reduce((total, value) => total + value, 0) / rewards.length;
}
