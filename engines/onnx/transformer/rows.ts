// Moves rows between matrices: embedding, picking out targets, and the derivatives of both.

import type { FloatTensor } from "../../models/floats.ts";

export function rowOf({ shape, data }: FloatTensor, row: number): Float32Array {
  const width = shape[1] as number;
  return data.subarray(row * width, (row + 1) * width);
}

export function stackRows(rows: readonly Float32Array[]): FloatTensor {
  const width = rows[0]?.length ?? 0;
  const data = new Float32Array(rows.length * width);
  for (const [index, row] of rows.entries()) data.set(row, index * width);
  return { shape: [rows.length, width], data };
}

export function gatherRows(matrix: FloatTensor, rows: readonly number[]): FloatTensor {
  return stackRows(rows.map((row) => rowOf(matrix, row)));
}

export function addInto(total: Float32Array, term: Float32Array): void {
  for (let index = 0; index < total.length; index++) {
    total[index] = (total[index] as number) + (term[index] as number);
  }
}

/** Adds row i of `terms` to row `rows[i]` of `total`. */
export function addRowsInto(total: FloatTensor, rows: readonly number[], terms: FloatTensor): void {
  for (const [index, row] of rows.entries()) addInto(rowOf(total, row), rowOf(terms, index));
}

export function column(values: readonly number[]): FloatTensor {
  return { shape: [values.length, 1], data: Float32Array.from(values) };
}
