// Compares results. A row is a string, equal for rows that count as equal.

export type Cell = bigint | number | string | Uint8Array | null;
export type Row = string;

/** Sums of floats differ in their last digits with the order of adding. */
const SIGNIFICANT_DIGITS = 10;

function keyOf(cell: Cell): string {
  if (typeof cell === "number") {
    const rounded = Number.isInteger(cell) ? cell : Number(cell.toPrecision(SIGNIFICANT_DIGITS));
    return String(Number.isInteger(rounded) ? BigInt(rounded) : rounded);
  }
  if (cell instanceof Uint8Array) return `[${cell.join()}]`;
  return typeof cell === "string" ? JSON.stringify(cell) : String(cell);
}

export function rowOf(cells: Cell[]): Row {
  return cells.map(keyOf).join();
}

/** Counts rows in and out. */
class Tally {
  private readonly counts = new Map<Row, number>();

  get isEmpty(): boolean {
    return this.counts.size === 0;
  }

  add(row: Row, change: number): number {
    const count = (this.counts.get(row) ?? 0) + change;
    if (count === 0) this.counts.delete(row);
    else this.counts.set(row, count);
    return count;
  }
}

export function isDrawnFrom(pool: Row[], rows: Row[]): boolean {
  const left = new Tally();
  for (const row of pool) left.add(row, 1);
  return rows.every((row) => left.add(row, -1) >= 0);
}

/**
 * The runs of rows that an ORDER BY leaves tied, from one result with its ties broken both ways:
 * a run ends wherever both have had the same rows.
 */
export function tiesOf(ascending: Row[], descending: Row[]): Row[][] {
  const runs: Row[][] = [];
  const difference = new Tally();
  for (const [index, row] of ascending.entries()) {
    if (difference.isEmpty) runs.push([]);
    runs.at(-1)?.push(row);
    difference.add(row, 1);
    difference.add(descending[index] ?? "", -1);
  }
  return runs;
}

/** Whether some order within each run has `rows` at `offset`. */
export function fitsTies(runs: Row[][], offset: number, rows: Row[]): boolean {
  let end = -offset;
  const fits = runs.every((run) => {
    const start = Math.max(end, 0);
    end += run.length;
    return isDrawnFrom(run, rows.slice(start, Math.max(end, 0)));
  });
  return fits && end >= rows.length;
}
