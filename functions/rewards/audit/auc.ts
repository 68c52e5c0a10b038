// AUC: the share of pairs of a success and a failure in which the success has the higher score.
import type { Auc } from "../../../schemas/audit.ts";
import { countSuccesses, levelsOf, NO_SAMPLES, type Sample } from "./sample.ts";

export interface Tally {
  pairs: number;
  /** A tie is half a win. */
  wins: number;
}

export function tallyOf(samples: Sample[]): Tally {
  let wins = 0;
  let failuresBelow = 0;
  for (const level of levelsOf(samples, "score")) {
    const successes = countSuccesses(level);
    const failures = level.length - successes;
    wins += successes * (failuresBelow + failures / 2);
    failuresBelow += failures;
  }
  return { wins, pairs: (samples.length - failuresBelow) * failuresBelow };
}

export function sumOf(tallies: Tally[]): Tally {
  const add = (a: Tally, b: Tally): Tally => ({ pairs: a.pairs + b.pairs, wins: a.wins + b.wins });
  return tallies.reduce(add, { pairs: 0, wins: 0 });
}

/** Null if there is at least one pair. */
function whyNoPairs(samples: Sample[]): string | null {
  if (samples.length === 0) return NO_SAMPLES;
  const successes = countSuccesses(samples);
  if (successes > 0 && successes < samples.length) return null;
  const kind = successes === 0 ? "failure" : "success";
  return `By the reference, every trajectory is a ${kind}. Check the threshold.`;
}

/** `whyNone` explains a tally that counted none of the pairs that `samples` have. */
export function toAuc(samples: Sample[], { pairs, wins }: Tally, whyNone?: string): Auc {
  if (pairs > 0) return { value: wins / pairs, pairs, reason: null };
  return { value: null, pairs, reason: whyNoPairs(samples) ?? whyNone ?? null };
}

export function auc(samples: Sample[]): Auc {
  return toAuc(samples, tallyOf(samples));
}

/** Only what happens inside a rollout moves an advantage. */
export function aucWithinRollouts(rollouts: Sample[][]): Auc {
  const whyNone = "No rollout has both a success and a failure.";
  return toAuc(rollouts.flat(), sumOf(rollouts.map(tallyOf)), whyNone);
}
