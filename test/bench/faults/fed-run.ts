// A run that is fed from outside. Every feed also holds a rollout that is one step too old.

import { setTimeout } from "node:timers/promises";
import type { FedRollout } from "../../../schemas/feed.ts";
import { Ledger } from "../ledger/ledger.ts";
import { witness } from "../ledger/witness.ts";
import type { Cluster } from "../rig/processes.ts";

export const FED_RUN = "fed";
const [BATCH_SIZE, MAX_STALENESS] = [8, 1];
const REWARDS = [0, 1];
const POLL_MS = 50;

export interface FedRun {
  ledger: Ledger;
  /** Feeds each step once `isDue` says so. */
  feed(isDue: (step: number) => boolean): Promise<void>;
}

export async function startFedRun({ client, gateway }: Cluster, steps: number): Promise<FedRun> {
  const ids = Array.from({ length: steps * BATCH_SIZE }, (_, index) => `fed-${index}`);
  const ledger = new Ledger({
    tasks: ids,
    trajectoriesPerRollout: REWARDS.length,
    maxStaleness: MAX_STALENESS,
  });
  witness(gateway, {
    run: FED_RUN,
    ledger,
    isFed: true,
    fingerprintOf: ({ rollout_id, tokens, reward }) => `${rollout_id} ${tokens} ${reward}`,
  });
  const shape = { rollouts_per_batch: BATCH_SIZE, max_staleness: MAX_STALENESS, steps };
  await client.runs.create({ name: FED_RUN, ...shape });

  const produce = (id: string, step: number): FedRollout => {
    const trajectories = REWARDS.map((reward) => {
      const tokens = [step, ledger.contents.size];
      ledger.produced(`${id} ${tokens} ${reward}`, step);
      return { tokens, loss_mask: [0, 1], logprobs: [0, -1], reward };
    });
    return { id, step, trajectories };
  };

  const feed: FedRun["feed"] = async (isDue) => {
    for (let step = 0; step < steps; step++) {
      while (!isDue(step)) await setTimeout(POLL_MS, null, { signal: client.options.signal });
      const fresh = ids.slice(step * BATCH_SIZE, (step + 1) * BATCH_SIZE);
      const rollouts = fresh.map((id) => produce(id, Math.max(0, step - MAX_STALENESS)));
      if (step > MAX_STALENESS) rollouts.unshift(produce(`old-${step}`, step - MAX_STALENESS - 1));
      await client.runs.feed(FED_RUN, { rollouts });
      for (const id of fresh) ledger.accepted(id, id);
    }
  };
  return { ledger, feed };
}
