// Sets of real numbers.
import type { Answer, Bound, Interval, Region } from "./answer.ts";
import { Unreadable } from "./budget.ts";
import { constantOf } from "./evaluate.ts";
import { compare, isReal } from "./numeric.ts";

export const LOWEST: Bound = { type: "infinite", sign: -1 };
export const HIGHEST: Bound = { type: "infinite", sign: 1 };
export const REAL_LINE: Interval = { low: LOWEST, high: HIGHEST, hasLow: false, hasHigh: false };

export function isBound(answer: Answer | undefined): answer is Bound {
  return answer?.type === "scalar" || answer?.type === "infinite";
}

/** Whether it has a place on the real line, which an expression in variables has not. */
export function isOrdered(bound: Bound): boolean {
  if (bound.type === "infinite") return true;
  const value = constantOf(bound.values);
  return value !== null && isReal(value);
}

function order(a: Bound, b: Bound): number {
  if (a.type === "infinite") return b.type === "infinite" ? a.sign - b.sign : a.sign;
  if (b.type === "infinite") return -b.sign;
  const [first, second] = [constantOf(a.values), constantOf(b.values)];
  if (first === null || second === null) throw new Unreadable();
  return compare(first, second);
}

function isEmpty({ low, high, hasLow, hasHigh }: Interval): boolean {
  const ordering = order(low, high);
  return ordering > 0 || (ordering === 0 && !(hasLow && hasHigh));
}

function hasOrderedEnds({ low, high }: Interval): boolean {
  return isOrdered(low) && isOrdered(high);
}

/** Sorted, with those that touch joined, where the ends are numbers. */
function union(intervals: Interval[]): Interval[] {
  if (!intervals.every(hasOrderedEnds) || intervals.some(isEmpty)) return intervals;
  const sorted = intervals.toSorted(
    (a, b) => order(a.low, b.low) || Number(b.hasLow) - Number(a.hasLow),
  );
  const joined: Interval[] = [];
  for (const next of sorted) {
    const last = joined.at(-1);
    const gap = last ? order(next.low, last.high) : 1;
    if (!last || gap > 0 || (gap === 0 && !last.hasHigh && !next.hasLow)) {
      joined.push({ ...next });
      continue;
    }
    const beyond = order(next.high, last.high);
    if (beyond > 0) Object.assign(last, { high: next.high, hasHigh: next.hasHigh });
    else if (beyond === 0) last.hasHigh ||= next.hasHigh;
  }
  return joined;
}

export function complement(intervals: Interval[]): Interval[] {
  const gaps: Interval[] = [];
  let start = { low: LOWEST, hasLow: false };
  for (const { low, high, hasLow, hasHigh } of union(intervals)) {
    gaps.push({ ...start, high: low, hasHigh: !hasLow && low.type !== "infinite" });
    start = { low: high, hasLow: !hasHigh && high.type !== "infinite" };
  }
  gaps.push({ ...start, high: HIGHEST, hasHigh: false });
  return gaps.filter((gap) => !isEmpty(gap));
}

export function intersection(sets: Interval[][]): Interval[] {
  return complement(sets.flatMap(complement));
}

/** Null if the regions are of different variables. */
export function regionOf(parts: Region[], intervals: Interval[]): Region | null {
  const variables = new Set(parts.flatMap(({ variable }) => variable ?? []));
  if (variables.size > 1) return null;
  return { type: "region", variable: [...variables][0] ?? null, intervals: union(intervals) };
}

export function unionOf(answers: Answer[]): Region | null {
  const parts = answers.map(asRegion);
  if (!parts.every((part) => part !== null)) return null;
  const intervals = parts.flatMap((part) => part.intervals);
  return regionOf(parts, intervals);
}

export function intersectionOf(answers: Answer[]): Region | null {
  const parts = answers.map(asRegion);
  if (!parts.every((part) => part !== null)) return null;
  return regionOf(parts, intersection(parts.map((part) => part.intervals)));
}

export function intervalOf(brackets: string, [low, high, ...rest]: Answer[]): Region | null {
  if (!isBound(low) || !isBound(high) || rest.length > 0 || !/^[([][)\]]$/.test(brackets))
    return null;
  const hasLow = brackets.startsWith("[") && low.type !== "infinite";
  const hasHigh = brackets.endsWith("]") && high.type !== "infinite";
  return { type: "region", variable: null, intervals: [{ low, high, hasLow, hasHigh }] };
}

export function asRegion(answer: Answer): Region | null {
  switch (answer.type) {
    case "region":
      return answer;
    case "tuple":
      return intervalOf(answer.brackets, answer.items);
    case "scalar":
      return intervalOf("[]", [answer, answer]);
    case "list":
      return unionOf(answer.items);
    case "named": {
      const region = asRegion(answer.value);
      return region && { ...region, variable: answer.name };
    }
    default:
      return null;
  }
}
