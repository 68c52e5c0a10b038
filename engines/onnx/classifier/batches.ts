import type { Feed, Feeds } from "../graph/program.ts";
import type { Encoded } from "./encoder.ts";

const MAX_BATCH_TOKENS = 4096;
/** A batch ends where a row would be more than this much padding. */
const MAX_PADDING_SHARE = 0.25;

/** Each input that a graph may have, at a position of a row. Undefined past its end. */
const INPUTS: Record<string, (row: Encoded, position: number) => number | undefined> = {
  input_ids: ({ ids }, position) => ids[position],
  attention_mask: ({ ids }, position) => Number(position < ids.length),
  token_type_ids: ({ typeIds }, position) => typeIds[position] ?? 0,
  position_ids: (_, position) => position,
};
export const KNOWN_INPUTS = Object.keys(INPUTS);

/** Groups rows of like length. The first row of a batch is its longest. */
export function toBatches(rows: Encoded[], canPad: boolean): Encoded[][] {
  const batches: Encoded[][] = [];
  for (const row of rows.toSorted((a, b) => b.ids.length - a.ids.length)) {
    const batch = batches.at(-1) ?? [];
    const width = batch[0]?.ids.length;
    const fits =
      width !== undefined &&
      width * (batch.length + 1) <= MAX_BATCH_TOKENS &&
      row.ids.length >= width * (1 - MAX_PADDING_SHARE);
    if (canPad && fits) batch.push(row);
    else batches.push([row]);
  }
  return batches;
}

/** Pads on the right, where no token's position moves. */
export function toFeeds(batch: Encoded[], types: Map<string, string>, padId: number): Feeds {
  const width = Math.max(...batch.map(({ ids }) => ids.length));
  const feeds = Object.entries(INPUTS).map(([name, valueAt]): [string, Feed] => {
    const values = batch.flatMap((row) =>
      Array.from({ length: width }, (_, position) => valueAt(row, position) ?? padId),
    );
    const data =
      types.get(name) === "int32" ? Int32Array.from(values) : BigInt64Array.from(values, BigInt);
    return [name, { shape: [batch.length, width], data }];
  });
  return Object.fromEntries(feeds);
}
