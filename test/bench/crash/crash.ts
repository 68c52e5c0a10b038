// kill -9 of the real server and the real ONNX learner, at every kind of point in a step.
import { digitSortingTasks } from "../../../functions/builtins/digit-sorting.ts";
import { scoreSorting } from "../../../infra/node/commands/demo/scorer.ts";
import { deriveSeed, seededRandom } from "../../../schemas/random.ts";
import { startServices } from "../../helpers/services.ts";
import { createStore } from "../../helpers/store.ts";
import { audit, trainedRollouts } from "../ledger/audit.ts";
import { Ledger } from "../ledger/ledger.ts";
import { Requests } from "../ledger/requests.ts";
import { statementOf, witness } from "../ledger/witness.ts";
import { atTheirSteps } from "../rig/calls.ts";
import { type Defer, withCleanup } from "../rig/cleanup.ts";
import { reportViolations, secondsSince } from "../rig/findings.ts";
import type { BenchOptions } from "../rig/options.ts";
import { CLI, type Cluster, Learner, startCluster } from "../rig/processes.ts";
import { explainRuns, jsonLines, untilOver } from "../rig/runs.ts";
import { watched } from "../rig/watchdog.ts";
import { serveReward } from "../rig/webhook.ts";
import {
  CHECKPOINT_EVERY,
  carryOut,
  JOINT_POINTS,
  type Kill,
  nameOf,
  pointsOf,
  schedule,
} from "./kills.ts";
import { DEATH_STEP, faultsOf, killAtStep57, type Resumption } from "./resumption.ts";

const RUN = "crash";
const REWARD = "witnessed";
const SHAPE = { steps: 82, rollouts_per_batch: 16, n: 8, max_staleness: 1 };
const REQUEST_INTERVAL_MS = 500;

const STORES = {
  embedded: { servers: 1, open: async (_: Defer) => ({}) },
  postgres: {
    servers: 2,
    async open(defer: Defer) {
      const services = await startServices();
      defer(services.remove);
      return services.env;
    },
  },
};

/** The learner lives until step 57, so that versions and steps have the same numbers up to there. */
function planKills(seed: number): Kill[] {
  const random = seededRandom(seed);
  const later = [...pointsOf("learner"), ...JOINT_POINTS];
  return [
    ...schedule(pointsOf("server"), 1, DEATH_STEP - 1, random),
    ...schedule(later, DEATH_STEP + 1, SHAPE.steps - 2, random),
  ];
}

/** One at a time: a kill begins when the victim of the last is back. */
async function runKills(
  store: string,
  kills: Kill[],
  cluster: Cluster,
  learner: Learner,
): Promise<Resumption> {
  let last: Promise<unknown> = Promise.resolve();
  let resumption: Promise<Resumption> | undefined;
  const events = [...kills, { step: DEATH_STEP }];
  await atTheirSteps(cluster.gateway, RUN, events, async (event) => {
    await last;
    if ("victim" in event) {
      console.error(`${store}, step ${event.step}: kill ${nameOf(event)}`);
      last = carryOut(event, cluster, learner);
    } else {
      console.error(`${store}, step ${event.step}: kill learner`);
      resumption = (await killAtStep57(cluster, learner, RUN)).outcome;
      last = resumption;
    }
    // The next event, or the end, reports a failure.
    last.catch(() => {});
  });
  await last;
  return resumption as Promise<Resumption>;
}

async function startRun(defer: Defer, { client, gateway }: Cluster, seed: number) {
  const tasks = digitSortingTasks("train", SHAPE.steps * SHAPE.rollouts_per_batch);
  const ledger = new Ledger({
    tasks: tasks.map(({ prompt }) => prompt),
    trajectoriesPerRollout: SHAPE.n,
    maxStaleness: SHAPE.max_staleness,
  });
  const requests = new Requests(client, { policy: "demo", rewards: [REWARD], n: 2 });
  const webhook = await serveReward(defer, (request) => {
    const scores = scoreSorting(request);
    if (requests.noteScored(request.rollout_id, request.task)) return scores;
    ledger.accepted(request.rollout_id, String(request.task.messages[0]?.content));
    for (const { id, score } of scores) ledger.produced(`${id} ${score}`);
    return scores;
  });
  witness(gateway, {
    run: RUN,
    ledger,
    fingerprintOf: ({ trajectory_id, reward }) => `${trajectory_id} ${reward}`,
  });

  await client.rewards.put(REWARD, webhook);
  await client.datasets.put(RUN, jsonLines(tasks));
  const names = { name: RUN, policy: "demo", dataset: RUN, rewards: [REWARD] };
  const training = { checkpoint_every: CHECKPOINT_EVERY };
  await client.runs.create({ ...names, ...SHAPE, training, seed });
  return { ledger, requests };
}

async function crashOn(name: keyof typeof STORES, seed: number, defer: Defer): Promise<object> {
  const startedAt = performance.now();
  const store = await createStore(await STORES[name].open(defer));
  defer(store.remove);
  const env = { ...store.env, ROLLYARD_LEASE_SECONDS: "3" };
  const cluster = await startCluster(defer, STORES[name].servers, env);
  const { client, gateway, instances } = cluster;
  const { ledger, requests } = await startRun(defer, cluster, seed);

  const learner = new Learner(gateway, RUN, {
    name: "learner",
    args: [CLI, "learn", RUN],
    env: { ROLLYARD_DATA: store.env.ROLLYARD_DATA as string },
  });
  defer(() => learner.kill());
  const kills = planKills(deriveSeed(seed, name));
  const killing = runKills(name, kills, cluster, learner);
  await learner.start();
  const training = Promise.all([killing, untilOver(client, RUN)]);
  const requesting = requests.sendDuring(training, REQUEST_INTERVAL_MS, (index) =>
    String(1000 + index),
  );
  const [[resumption, run]] = await watched(Promise.all([training, requesting]), {
    processes: [...instances, learner],
    progress: () => ledger.reads.length,
    stallSeconds: 300,
    explain: () => explainRuns(client, [RUN]),
  });

  const violations = reportViolations(
    audit(ledger, await statementOf(client, RUN)),
    await requests.audit(),
    { wrong_resumption: faultsOf(resumption) },
  );
  return {
    servers: instances.length,
    kills: kills.length + 1,
    steps: run.step,
    rollouts_trained: trainedRollouts(ledger).length,
    rollouts_abandoned: run.counts.rollouts.abandoned,
    rollouts_requested: requests.count,
    violations,
    resumption,
    seconds: secondsSince(startedAt),
  };
}

export async function crash({ seed }: BenchOptions): Promise<object> {
  // Side by side, since each spends most of its time waiting for one process to start.
  return withCleanup(async (defer) => {
    const [embedded, postgres] = await Promise.all([
      crashOn("embedded", seed, defer),
      crashOn("postgres", seed, defer),
    ]);
    return { seed, embedded, postgres };
  });
}
