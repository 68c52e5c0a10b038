const SHOWN = 5;

/** Prints the first few of each kind, makes the process fail if there are any, and counts them. */
export function reportViolations(...lists: Partial<Record<string, string[]>>[]) {
  const counts: Record<string, number> = {};
  for (const [kind, found = []] of lists.flatMap((list) => Object.entries(list))) {
    counts[kind] = (counts[kind] ?? 0) + found.length;
    for (const sentence of found.slice(0, SHOWN)) console.error(`VIOLATION, ${kind}: ${sentence}`);
    if (found.length > 0) process.exitCode = 1;
  }
  return counts;
}

export function rounded(value: number, significantDigits = 3): number {
  return Number(value.toPrecision(significantDigits));
}

export function secondsSince(startedAt: number): number {
  return Math.round((performance.now() - startedAt) / 1000);
}

export function countsOf(labels: string[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const label of labels.toSorted()) counts[label] = (counts[label] ?? 0) + 1;
  return counts;
}
