/** A trajectory that both the reward and the reference scored. */
export interface Sample {
  rolloutId: string;
  score: number;
  isSuccess: boolean;
  /** In sampled tokens. */
  length: number;
}

export const NO_SAMPLES = "No trajectory has a score from both the reward and the reference.";

export function groupBy<T>(items: T[], keyOf: (item: T) => unknown): T[][] {
  const groups = new Map<unknown, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return [...groups.values()];
}

/** Samples that tie on `field`, from the lowest value to the highest. */
export function levelsOf(samples: Sample[], field: "score" | "length"): Sample[][] {
  const sorted = samples.toSorted((a, b) => a[field] - b[field]);
  return groupBy(sorted, (sample) => sample[field]);
}

export function countSuccesses(samples: Sample[]): number {
  return samples.filter(({ isSuccess }) => isSuccess).length;
}

export function meanOf(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
