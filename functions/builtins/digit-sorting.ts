import { deriveSeed, seededRandom } from "../../schemas/random.ts";

export type Split = "train" | "held-out";

export interface DigitSortingTask {
  prompt: string;
  answer: string;
}

const LENGTHS = [4, 6, 8, 10];
/** One prompt in this many is held out. */
const HELD_OUT_ONE_IN = 8;
/** Within these, a split has enough distinct four-digit prompts for an even mix. */
const MAX_TASKS: Record<Split, number> = { train: 32_000, "held-out": 4_000 };

function splitOf(prompt: string): Split {
  return deriveSeed("split", prompt) % HELD_OUT_ONE_IN === 0 ? "held-out" : "train";
}

/** The first `count` tasks of a split. A prompt's hash decides its split, so none is in both. */
export function digitSortingTasks(split: Split, count: number): DigitSortingTask[] {
  if (!Number.isInteger(count) || count < 0 || count > MAX_TASKS[split]) {
    throw new RangeError(`The ${split} split has up to ${MAX_TASKS[split]} tasks, not ${count}.`);
  }
  const random = seededRandom(deriveSeed("digit-sorting", split));
  const prompts = new Set<string>();
  while (prompts.size < count) {
    const length = LENGTHS[prompts.size % LENGTHS.length] as number;
    const prompt = Array.from({ length }, () => Math.floor(random() * 10)).join("");
    if (splitOf(prompt) === split) prompts.add(prompt);
  }
  return [...prompts].map((prompt) => ({ prompt, answer: [...prompt].sort().join("") }));
}
