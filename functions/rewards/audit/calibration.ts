import type { Calibration } from "../../../schemas/audit.ts";
import { countSuccesses, meanOf, NO_SAMPLES, type Sample } from "./sample.ts";

const BINS = 10;

function binOf(samples: Sample[], index: number): Calibration["bins"][number] {
  const from = index / BINS;
  const to = (index + 1) / BINS;
  const inside = samples.filter(({ score }) => score >= from && (score < to || to === 1));
  const count = inside.length;
  if (count === 0) return { from, to, count, mean_score: null, success_rate: null };
  const mean_score = meanOf(inside.map(({ score }) => score));
  return { from, to, count, mean_score, success_rate: countSuccesses(inside) / count };
}

/** Expected calibration error: how far scores are from the chance of success, on average. */
export function calibrationError(samples: Sample[]): Calibration {
  if (samples.length === 0) return { value: null, bins: [], reason: NO_SAMPLES };
  const outside = samples.find(({ score }) => score < 0 || score > 1);
  if (outside) {
    const reason = `The scores are not probabilities: ${outside.score} is not from 0 to 1.`;
    return { value: null, bins: [], reason };
  }
  const bins = Array.from({ length: BINS }, (_, index) => binOf(samples, index));
  let total = 0;
  for (const { count, mean_score, success_rate } of bins) {
    total += count * Math.abs((mean_score ?? 0) - (success_rate ?? 0));
  }
  return { value: total / samples.length, bins, reason: null };
}
