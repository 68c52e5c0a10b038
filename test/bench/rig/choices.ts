import { type Random, shuffled } from "../../../schemas/random.ts";

export function below(limit: number, random: Random): number {
  return Math.floor(random() * limit);
}

export function oneOf<T>(items: readonly T[], random: Random): T {
  return items[below(items.length, random)] as T;
}

/** `count` different whole numbers from `first` to `last`, in order. */
export function distinctSteps(count: number, first: number, last: number, random: Random) {
  const all = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  if (count > all.length) throw new Error(`${count} faults do not fit in ${all.length} steps.`);
  return shuffled(all, random)
    .slice(0, count)
    .sort((a, b) => a - b);
}
