import { sleep } from "../../../schemas/time.ts";

const LONGEST_STRETCH_MS = 20;

/** Await the function that it returns between steps of work, so that other requests are served. */
export function createPauses(signal: AbortSignal): () => Promise<void> {
  let stretchStart = Date.now();
  return async () => {
    if (Date.now() - stretchStart <= LONGEST_STRETCH_MS) return;
    await sleep(1, signal);
    signal.throwIfAborted();
    stretchStart = Date.now();
  };
}

/** Lets other requests be served between items, however many costly replies a rollout has. */
export async function mapWithPauses<Item, Result>(
  items: Item[],
  compute: (item: Item) => Result,
  signal: AbortSignal,
): Promise<Result[]> {
  const results: Result[] = [];
  const pauseIfDue = createPauses(signal);
  for (const item of items) {
    await pauseIfDue();
    results.push(compute(item));
  }
  return results;
}
