// Does the demo learn, in time and in memory? Three seeds and the control, one process each.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { DemoResult } from "../../infra/node/commands/demo/demo.ts";

const CLI = fileURLToPath(new URL("../../infra/node/bin.js", import.meta.url));
const SEEDS = [1, 2, 3];
const TARGETS = { least_gain: 0.35, most_wall_seconds: 180, most_peak_rss_mib: 1536 };

// The operating system's own high-water mark, which covers every thread of the process.
const REPORT_PEAK = `
  import { isMainThread } from "node:worker_threads";
  if (isMainThread) {
    process.on("exit", () => console.error("peak KiB", process.resourceUsage().maxRSS));
  }`;

interface DemoFigures {
  before: number;
  after: number;
  gain: number;
  steps: number;
  wall_seconds: number;
  peak_rss_mib: number;
}

async function measure(flags: string[]): Promise<DemoFigures> {
  const preload = `--import=data:text/javascript,${encodeURIComponent(REPORT_PEAK)}`;
  const env = { ...process.env, ROLLYARD_DATA: undefined, DATABASE_URL: undefined };
  const startedAt = performance.now();
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    [preload, CLI, "demo", "--json", ...flags],
    { env },
  );
  const { before, after, steps }: DemoResult = JSON.parse(stdout.trim().split("\n").at(-1) ?? "");
  const figures = {
    before,
    after,
    gain: after - before,
    steps,
    wall_seconds: Math.round((performance.now() - startedAt) / 1000),
    peak_rss_mib: Math.round(Number(/peak KiB (\d+)/.exec(stderr)?.[1]) / 1024),
  };
  console.error(`demo ${flags.join(" ")}: ${JSON.stringify(figures)}`);
  return figures;
}

export async function demo(): Promise<object> {
  const runs: (DemoFigures & { seed: number })[] = [];
  for (const seed of SEEDS) runs.push({ seed, ...(await measure(["--seed", String(seed)])) });
  const control = await measure(["--shuffle-rewards"]);
  const worst = {
    least_gain: Math.min(...runs.map(({ gain }) => gain)),
    most_wall_seconds: Math.max(...runs.map(({ wall_seconds }) => wall_seconds)),
    most_peak_rss_mib: Math.max(...runs.map(({ peak_rss_mib }) => peak_rss_mib)),
  };
  const passed =
    worst.least_gain >= TARGETS.least_gain &&
    worst.most_wall_seconds <= TARGETS.most_wall_seconds &&
    worst.most_peak_rss_mib < TARGETS.most_peak_rss_mib &&
    control.gain <= 0;
  if (!passed) process.exitCode = 1;
  return { passed, targets: TARGETS, ...worst, runs, control };
}
