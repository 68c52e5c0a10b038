// How long one run's lock is held, by how many rollouts the run has open.
import type { Services } from "../../helpers/services.ts";
import { createStore } from "../../helpers/store.ts";
import type { Defer } from "../rig/cleanup.ts";
import { rounded } from "../rig/findings.ts";
import { define, startServers, type Workload } from "./workload.ts";

const OPEN_BATCHES = 8;
const OPEN_ROLLOUTS = [512, 4096, 32_768];
const CALLS = 15;

/** Publishing plans the run, and does little else. No worker runs, so the rollouts stay open. */
export async function measurePlanning(defer: Defer, services: Services, workload: Workload) {
  const store = await createStore(services.env);
  defer(store.remove);
  const cluster = await startServers(defer, 1, { ...store.env, ROLLYARD_ROLE: "api" });
  const { runs, learning } = cluster.client;
  const names = await define(defer, cluster, workload);

  const medians: Record<number, number> = {};
  for (const open of OPEN_ROLLOUTS) {
    const shape = { rollouts_per_batch: open / OPEN_BATCHES, max_staleness: OPEN_BATCHES - 1 };
    const { name, counts } = await runs.create({ name: `open-${open}`, ...names, ...shape });
    const { lease } = await learning.lease(name, { learner: "benchmark" });
    const times: number[] = [];
    for (let call = 0; call < CALLS; call++) {
      const startedAt = performance.now();
      await learning.publish(name, { lease, steps_done: 0, format: "external" });
      times.push(performance.now() - startedAt);
    }
    const median = times.sort((a, b) => a - b)[Math.floor(CALLS / 2)] as number;
    medians[counts.rollouts.pending] = rounded(median);
  }
  return medians;
}
