import { sleep } from "../../../schemas/time.ts";

const LONGEST_STRETCH_MS = 20;

/** Lets other requests be served between items, however many costly replies a rollout has. */
export async function mapWithPauses<Item, Result>(
  items: Item[],
  compute: (item: Item) => Result,
  signal: AbortSignal,
): Promise<Result[]> {
  const results: Result[] = [];
  let stretchStart = Date.now();
  for (const item of items) {
    if (Date.now() - stretchStart > LONGEST_STRETCH_MS) {
      await sleep(1, signal);
      signal.throwIfAborted();
      stretchStart = Date.now();
    }
    results.push(compute(item));
  }
  return results;
}
