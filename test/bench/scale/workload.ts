// One run in its steady state: sampled, scored, stored, batched, read and acknowledged.
import { sleep } from "../../../schemas/time.ts";
import { type InferenceOptions, startInferenceServer } from "../../helpers/inference-server.ts";
import type { Services } from "../../helpers/services.ts";
import { createStore } from "../../helpers/store.ts";
import { bundle } from "../rig/bundle.ts";
import type { Defer } from "../rig/cleanup.ts";
import { pretendToLearn } from "../rig/external-learner.ts";
import { rounded } from "../rig/findings.ts";
import { type Cluster, startCluster } from "../rig/processes.ts";
import { jsonLines } from "../rig/runs.ts";
import { serveReward } from "../rig/webhook.ts";
import { idleMsPerCore, meterProcesses, meterS3, type Totals } from "./meters.ts";

const CLI = new URL("../../../infra/node/cli.ts", import.meta.url);
const RUN = "scale";
const TASKS = 1000;

export interface Workload {
  shape: { rollouts_per_batch: number; max_staleness: number; n: number };
  /** Of each instance. */
  concurrency: number;
  promptTokens: number;
  inference(): InferenceOptions;
  warmUpSeconds: number;
  seconds: number;
}

export interface Measurement {
  rollouts_per_second: number;
  sampled_tokens_per_rollout: number;
  /** Rollouts that failed, went stale or had no score. */
  wasted: number;
  /** Of all cores. Near 1, the machine set the pace and not the instances. */
  machine_busy: number;
  per_rollout: Totals;
}

export async function startServers(defer: Defer, count: number, env: Record<string, string>) {
  return startCluster(defer, count, env, [await bundle(defer, CLI), "serve"]);
}

/** Defines what a run of this workload names, and returns those names. */
export async function define(defer: Defer, { client }: Cluster, workload: Workload) {
  const inference = await startInferenceServer({ contextLength: 8192, ...workload.inference() });
  defer(inference.close);
  const webhook = await serveReward(defer, ({ trajectories }) =>
    trajectories.map(({ id }, index) => ({ id, score: index % 2 })),
  );
  const tasks = Array.from({ length: TASKS }, (_, index) => ({
    prompt: String(index).padEnd(workload.promptTokens, "?"),
  }));
  await client.policies.put("stand-in", inference.policy);
  await client.rewards.put("webhook", webhook);
  await client.datasets.put("tasks", jsonLines(tasks));
  return { policy: "stand-in", dataset: "tasks", rewards: ["webhook"], seed: 1 };
}

export async function measure(
  defer: Defer,
  services: Services,
  instanceCount: number,
  workload: Workload,
): Promise<Measurement> {
  const store = await createStore(services.env);
  defer(store.remove);
  const s3 = await meterS3(defer, services);
  const env = {
    ...store.env,
    S3_ENDPOINT: s3.url,
    ROLLYARD_CONCURRENCY: String(workload.concurrency),
  };
  const cluster = await startServers(defer, instanceCount, env);
  const { client, instances } = cluster;
  const spent = await meterProcesses(defer, services, store.env.DATABASE_URL as string, instances);
  await client.runs.create({
    name: RUN,
    ...(await define(defer, cluster, workload)),
    ...workload.shape,
  });

  const readAfter = async (seconds: number) => {
    await sleep(seconds * 1000);
    const { counts } = await client.runs.get(RUN);
    const totals: Totals = { ...s3.totals };
    return {
      at: performance.now(),
      idleMs: idleMsPerCore(),
      counts,
      totals: { ...(await spent()), ...totals },
    };
  };
  const readTwice = async () =>
    [await readAfter(workload.warmUpSeconds), await readAfter(workload.seconds)] as const;
  const learning = pretendToLearn(client, RUN).then(() => {
    throw new Error("The run ended, though it has no last step.");
  });
  const [first, last] = await Promise.race([readTwice(), learning]);

  const rollouts = (last.counts.trajectories - first.counts.trajectories) / workload.shape.n;
  const perRollout = (after: number, before = 0): number => rounded((after - before) / rollouts);
  const costs = Object.entries(last.totals).map(([name, total]) => [
    name,
    perRollout(total, first.totals[name]),
  ]);
  const { failed, stale, unscored } = last.counts.rollouts;
  return {
    rollouts_per_second: rounded((rollouts * 1000) / (last.at - first.at)),
    sampled_tokens_per_rollout: perRollout(last.counts.sampled_tokens, first.counts.sampled_tokens),
    wasted: failed + stale + unscored,
    machine_busy: rounded(1 - (last.idleMs - first.idleMs) / (last.at - first.at), 2),
    per_rollout: Object.fromEntries(costs),
  };
}
