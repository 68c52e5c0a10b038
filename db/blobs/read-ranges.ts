import type { BlobRange, BlobStore } from "./store.ts";

const CONCURRENT_READS = 6;

/** Ranges that follow each other in one blob, as rollouts that were committed together do. */
interface Stretch {
  whole: BlobRange;
  lengths: number[];
}

function mergeAdjacent(ranges: BlobRange[]): Stretch[] {
  const stretches: Stretch[] = [];
  for (const range of ranges) {
    const last = stretches.at(-1);
    if (last?.whole.key === range.key && last.whole.offset + last.whole.length === range.offset) {
      last.whole.length += range.length;
      last.lengths.push(range.length);
    } else {
      stretches.push({ whole: { ...range }, lengths: [range.length] });
    }
  }
  return stretches;
}

async function readStretch(store: BlobStore, { whole, lengths }: Stretch): Promise<Uint8Array[]> {
  const bytes = await store.read(whole);
  let end = 0;
  return lengths.map((length) => {
    end += length;
    return bytes.subarray(end - length, end);
  });
}

/** The bytes of each range, in order, with as few requests as that allows. */
export async function readRanges(store: BlobStore, ranges: BlobRange[]): Promise<Uint8Array[]> {
  const unread = mergeAdjacent(ranges).entries();
  const results: Uint8Array[][] = [];
  const reader = async (): Promise<void> => {
    for (const [index, stretch] of unread) results[index] = await readStretch(store, stretch);
  };
  await Promise.all(Array.from({ length: CONCURRENT_READS }, reader));
  return results.flat();
}
