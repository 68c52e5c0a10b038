// Four instances on real Postgres and S3 under seeded faults, audited from outside.
import { seededRandom } from "../../../schemas/random.ts";
import { startServices } from "../../helpers/services.ts";
import { audit, trainedRollouts } from "../ledger/audit.ts";
import { statementOf } from "../ledger/witness.ts";
import { bundle } from "../rig/bundle.ts";
import { type Defer, withCleanup } from "../rig/cleanup.ts";
import { countsOf, reportViolations, secondsSince } from "../rig/findings.ts";
import type { BenchOptions } from "../rig/options.ts";
import { type Cluster, Learner, startCluster } from "../rig/processes.ts";
import { explainRuns, untilOver } from "../rig/runs.ts";
import { watched } from "../rig/watchdog.ts";
import { FED_RUN, startFedRun } from "./fed-run.ts";
import { inflictFaults, LEASE_SECONDS, planFaults } from "./injection.ts";
import { SAMPLED_RUN, SHAPE, startSampledRun } from "./sampled-run.ts";
import { lineOf, type WakeUpFault } from "./wake-ups.ts";

const INSTANCES = 4;
/** Under a batch, so that every instance has work when it is hit. */
const CONCURRENCY = 20;
const SIZES = { full: { steps: 250, rounds: 6 }, short: { steps: 40, rounds: 1 } };
const REQUEST_INTERVAL_MS = 250;
const RUNS = [SAMPLED_RUN, FED_RUN];

async function learnerOf(defer: Defer, { gateway }: Cluster, run: string): Promise<Learner> {
  const args = [await bundle(defer, new URL("./learner-entry.ts", import.meta.url)), run];
  const learner = new Learner(gateway, run, { name: `learner of ${run}`, args, env: {} });
  defer(() => learner.kill());
  return learner;
}

function countWakeUps({ instances }: Cluster): Record<WakeUpFault, number> {
  const counts = { dropped: 0, doubled: 0 };
  for (const { listeners } of instances) {
    listeners.push((line) => {
      if (line === lineOf("dropped")) counts.dropped++;
      if (line === lineOf("doubled")) counts.doubled++;
    });
  }
  return counts;
}

async function measure(defer: Defer, { seed, short }: BenchOptions): Promise<object> {
  const startedAt = performance.now();
  const { steps, rounds } = SIZES[short ? "short" : "full"];
  const services = await startServices();
  defer(services.remove);
  const env = {
    ...services.env,
    ROLLYARD_LEASE_SECONDS: String(LEASE_SECONDS),
    ROLLYARD_CONCURRENCY: String(CONCURRENCY),
  };
  const entry = await bundle(defer, new URL("./instance-entry.ts", import.meta.url));
  const cluster = await startCluster(defer, INSTANCES, env, [entry]);
  const { client, instances } = cluster;
  const wakeUps = countWakeUps(cluster);

  const { ledger, requests, isLearnersCall } = await startSampledRun(defer, cluster, steps, seed);
  const fed = await startFedRun(cluster, steps);
  const learner = await learnerOf(defer, cluster, SAMPLED_RUN);
  const fedLearner = await learnerOf(defer, cluster, FED_RUN);
  const faults = planFaults(rounds, steps, seededRandom(seed));
  const targets = { ...cluster, services, run: SAMPLED_RUN, learner, fedLearner, isLearnersCall };

  const training = Promise.all([
    untilOver(client, SAMPLED_RUN),
    untilOver(client, FED_RUN),
    inflictFaults(faults, targets),
    fed.feed((step) => (ledger.reads.at(-1)?.step ?? 0) >= step),
    learner.start(),
    fedLearner.start(),
  ]);
  const requesting = requests.sendDuring(training, REQUEST_INTERVAL_MS, (i) => `request ${i}`);
  const [[sampledRun, fedRun]] = await watched(Promise.all([training, requesting]), {
    processes: [
      ...instances,
      learner,
      fedLearner,
      services.postgres.service,
      services.minio.service,
    ],
    progress: () => ledger.reads.length + fed.ledger.reads.length,
    stallSeconds: 90,
    explain: () => explainRuns(client, RUNS),
  });

  const violations = reportViolations(
    audit(ledger, await statementOf(client, SAMPLED_RUN)),
    audit(fed.ledger, await statementOf(client, FED_RUN)),
    await requests.audit(),
  );
  const trained = trainedRollouts(ledger).length;
  return {
    seed,
    instances: INSTANCES,
    rollouts: {
      sampled: trained,
      fed: trainedRollouts(fed.ledger).length,
      requested: requests.count,
    },
    faults: faults.length,
    faults_by_kind: countsOf(faults.map(({ kind }) => kind)),
    violations,
    // That the faults met work in progress.
    effects: {
      rollouts_sampled_again: ledger.contents.size / SHAPE.n - trained,
      rollouts_abandoned_by_rewinds: sampledRun.counts.rollouts.abandoned,
      batches_read_again: ledger.reads.length - steps,
      fed_rollouts_refused_as_stale: fedRun.counts.rollouts.stale,
      wake_ups: wakeUps,
    },
    seconds: secondsSince(startedAt),
  };
}

export function faults(options: BenchOptions): Promise<object> {
  return withCleanup((defer) => measure(defer, options));
}
