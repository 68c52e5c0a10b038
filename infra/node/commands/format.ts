export function percent(fraction: number): string {
  return `${(100 * fraction).toFixed(1)}%`;
}

/** Since the process began, to a tenth. */
export function secondsSoFar(): number {
  return Math.round(performance.now() / 100) / 10;
}
