// A run that Rollyard samples. Each reply spells out the weights that it really came from.
import type { Scorer } from "../../../infra/node/commands/reward-webhook.ts";
import type { BatchSequence } from "../../../schemas/batch-data.ts";
import { uniformAt } from "../../../schemas/random.ts";
import { sleep } from "../../../schemas/time.ts";
import { decode, type Sample, startInferenceServer } from "../../helpers/inference-server.ts";
import { Ledger } from "../ledger/ledger.ts";
import { Requests } from "../ledger/requests.ts";
import { witness } from "../ledger/witness.ts";
import type { Defer } from "../rig/cleanup.ts";
import { type Gateway, jsonOf } from "../rig/gateway.ts";
import type { Cluster } from "../rig/processes.ts";
import { jsonLines } from "../rig/runs.ts";
import { serveReward } from "../rig/webhook.ts";

export const SAMPLED_RUN = "sampled";
export const SHAPE = { rollouts_per_batch: 40, n: 4, max_staleness: 2 };
const [FASTEST_MS, SLOWEST_MS] = [20, 200];

function scoreOf(reply: string): number {
  return Number(reply.at(-1));
}

function fingerprintOf({ tokens, reward }: BatchSequence): string {
  return `${decode([...tokens])} ${reward}`;
}

/**
 * Loads weights on the learner's behalf: before it publishes them, and with sampling paused while
 * it rewinds. Returns the function that gives the steps that the loaded weights have seen.
 */
function followLearner(gateway: Gateway): () => Promise<number> {
  let loaded = Promise.resolve(0);
  let resume: ((stepsDone: number) => void) | undefined;
  gateway.beforeCall((call) => {
    if (call.method === "POST" && call.path === `/v1/runs/${SAMPLED_RUN}/versions`) {
      loaded = Promise.resolve(jsonOf<{ steps_done: number }>(call).steps_done);
    } else if (call.path === `/v1/runs/${SAMPLED_RUN}/rewind` && !resume) {
      loaded = new Promise((resolve) => {
        resume = resolve;
      });
    }
  });
  gateway.onAnswer((call, { status }) => {
    if (call.path !== `/v1/runs/${SAMPLED_RUN}/rewind` || status >= 300) return;
    resume?.(jsonOf<{ steps_done: number }>(call).steps_done);
    resume = undefined;
  });
  return () => loaded;
}

export async function startSampledRun(defer: Defer, cluster: Cluster, steps: number, seed: number) {
  const { client, gateway } = cluster;
  const tasks = Array.from({ length: steps * SHAPE.rollouts_per_batch }, (_, i) => `task ${i}`);
  const ledger = new Ledger({
    tasks,
    trajectoriesPerRollout: SHAPE.n,
    maxStaleness: SHAPE.max_staleness,
  });
  const isLearnersCall = witness(gateway, { run: SAMPLED_RUN, ledger, fingerprintOf });

  const loadedWeights = followLearner(gateway);
  let replies = 0;
  const answer = async ({ prompt, index, seed: sampleSeed }: Sample): Promise<string> => {
    const stepsDone = await loadedWeights();
    const reply = `weights ${stepsDone}, reply ${replies++}`;
    if (prompt.startsWith("task"))
      ledger.produced(`${prompt}${reply} ${scoreOf(reply)}`, stepsDone);
    await sleep(FASTEST_MS + uniformAt(sampleSeed - index, 0) * (SLOWEST_MS - FASTEST_MS));
    return reply;
  };
  const inference = await startInferenceServer({ answer });
  defer(inference.close);

  const names = { policy: "stand-in", rewards: ["witnessed"] };
  const requests = new Requests(client, { ...names, n: SHAPE.n });
  const score: Scorer = ({ rollout_id, task, trajectories }) => {
    const isRequest = requests.noteScored(rollout_id, task);
    if (!isRequest) ledger.accepted(rollout_id, String(task.messages[0]?.content));
    return trajectories.map(({ id, text }) => ({ id, score: scoreOf(text) }));
  };
  await client.rewards.put("witnessed", await serveReward(defer, score));
  await client.policies.put("stand-in", inference.policy);
  await client.datasets.put("tasks", jsonLines(tasks.map((prompt) => ({ prompt }))));
  await client.runs.create({
    name: SAMPLED_RUN,
    dataset: "tasks",
    ...names,
    ...SHAPE,
    steps,
    seed,
  });
  return { ledger, requests, isLearnersCall };
}
