// Does throughput grow with the instances, and what does a rollout cost?
import { sleep } from "../../../schemas/time.ts";
import type { Sample } from "../../helpers/inference-server.ts";
import { startServices } from "../../helpers/services.ts";
import { withCleanup } from "../rig/cleanup.ts";
import { reportViolations, rounded } from "../rig/findings.ts";
import { capacityFrom } from "./capacity.ts";
import { POSTGRES_SETTINGS } from "./meters.ts";
import { measurePlanning } from "./planning.ts";
import { type Measurement, measure, type Workload } from "./workload.ts";

const LEAST_SPEED_UP = 7;
const MEAN_LATENCY_SECONDS = 5;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/**
 * Gives each completion a factor from 0.5 to 1.5, so that rollouts end one by one and share no
 * commit by accident. Unlike random factors, any few dozen in a row have a mean of 1.
 */
function spread(): (sample: Sample) => number {
  let completions = 0;
  return ({ index }) => {
    if (index === 0) completions++;
    return 0.5 + ((completions * GOLDEN_RATIO) % 1);
  };
}

const SHORT: Workload = {
  shape: { rollouts_per_batch: 64, max_staleness: 5, n: 8 },
  concurrency: 16,
  promptTokens: 64,
  inference() {
    const factorOf = spread();
    return {
      answer: (sample) =>
        sleep(factorOf(sample) * MEAN_LATENCY_SECONDS * 1000).then(() => "x".repeat(15)),
    };
  },
  warmUpSeconds: 15,
  seconds: 40,
};

const LONG: Workload = {
  shape: { rollouts_per_batch: 16, max_staleness: 4, n: 8 },
  concurrency: 16,
  promptTokens: 256,
  inference() {
    const factorOf = spread();
    return { answer: (sample) => "x".repeat(factorOf(sample) * 1024), tokenIntervalMs: 10 };
  },
  warmUpSeconds: 16,
  seconds: 50,
};

const CASES = {
  short_1: [1, SHORT],
  short_8: [8, SHORT],
  long_1: [1, LONG],
} as const;

export function scale(): Promise<object> {
  return withCleanup(async (deferToEnd) => {
    const services = await startServices(POSTGRES_SETTINGS);
    deferToEnd(services.remove);
    const cases = {} as Record<keyof typeof CASES, Measurement>;
    for (const [name, [instances, workload]] of Object.entries(CASES)) {
      const figures = await withCleanup((defer) => measure(defer, services, instances, workload));
      console.error(`${name}: ${JSON.stringify(figures)}`);
      cases[name as keyof typeof CASES] = figures;
    }

    const speedUp = rounded(cases.short_8.rollouts_per_second / cases.short_1.rollouts_per_second);
    const violations = reportViolations({
      too_slow: speedUp >= LEAST_SPEED_UP ? [] : [`8 instances give ${speedUp} times one`],
      wasted: Object.entries(cases).flatMap(([name, { wasted }]) =>
        wasted === 0 ? [] : `${wasted} rollouts in ${name}`,
      ),
    });
    return {
      speed_up: speedUp,
      ideal_rollouts_per_second_per_instance: SHORT.concurrency / MEAN_LATENCY_SECONDS,
      violations,
      ...cases,
      for_1000_gpus: capacityFrom(cases.long_1),
      planning_ms_by_open_rollouts: await withCleanup((defer) =>
        measurePlanning(defer, services, SHORT),
      ),
    };
  });
}
