import asciichart from "asciichart";
import { Presets, SingleBar } from "cli-progress";
import type { StepReport } from "../../../../learner/learn.ts";

const CHART_COLUMNS = 60;
const CHART_ROWS = 10;
const PLAIN_LINE_MS = 10_000;

export interface Progress {
  update(report: StepReport): void;
  stop(): void;
}

/** A bar on a terminal, and a plain line now and then anywhere else. */
export function startProgress(steps: number): Progress {
  const bar = new SingleBar(
    {
      format: "{bar} step {value}/{total}, reward {reward}, {duration_formatted}",
      stream: process.stdout,
      noTTYOutput: true,
      notTTYSchedule: PLAIN_LINE_MS,
      // Without this, the bar writes terminal codes even into a file.
      linewrap: true,
      gracefulExit: false,
    },
    Presets.shades_classic,
  );
  bar.start(steps, 0, { reward: "-" });
  return {
    update: ({ stepsDone, meanReward }) => bar.update(stepsDone, { reward: meanReward.toFixed(2) }),
    stop: () => bar.stop(),
  };
}

/** Each column is the mean of as many steps as it takes to fit the curve on a screen. */
export function plotRewards(rewards: readonly number[]): string {
  const stepsPerColumn = Math.ceil(rewards.length / CHART_COLUMNS);
  const columns: number[] = [];
  for (let start = 0; start < rewards.length; start += stepsPerColumn) {
    const values = rewards.slice(start, start + stepsPerColumn);
    columns.push(values.reduce((total, value) => total + value, 0) / values.length);
  }
  return asciichart.plot(columns, { height: CHART_ROWS, min: 0, max: 1 });
}
