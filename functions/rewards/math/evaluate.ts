// Expressions are compared by their values at fixed points, which needs no algebra and has a bound.
import { type Budget, Unreadable } from "./budget.ts";
import type { Expression } from "./expression.ts";
import {
  areClose,
  fraction,
  isReal,
  MAX_BITS,
  NoValue,
  type Numeric,
  sizeOf,
  TooLarge,
} from "./numeric.ts";
import { OPERATIONS, type Operation } from "./operations.ts";
import { hashOf, standInFor } from "./stand-ins.ts";

/** One for a constant. Otherwise one for each of POINTS: null where the expression has no value. */
export type Values = (Numeric | null)[];

/** Each turns a variable's hash into its value. Integers, odd and even, are for n! and (-1)^n. */
const POINTS: ((hash: bigint) => Numeric)[] = [
  (hash) => fraction(2n * (hash % 4n) + 3n),
  (hash) => fraction(2n * (hash % 5n) + 4n),
  (hash) => fraction((hash % 7n) + 2n),
  (hash) => fraction((hash % 11n) + 5n),
  (hash) => fraction((hash % 23n) + 12n),
  (hash) => fraction((hash % 61n) + 101n),
  (hash) => fraction(2n * (hash % 200n) + 51n, 1024n),
  (hash) => fraction(2n * (hash % 200n) + 551n, 1024n),
  (hash) => fraction(2n * (hash % 900n) + 1101n, 1024n),
  (hash) => fraction(-2n * (hash % 400n) - 101n, 1024n),
  (hash) => fraction(-2n * (hash % 4000n) - 3001n, 1024n),
  (hash) => fraction(2n * (hash % 4000n) - 3999n, 1024n),
];

/** How many steps an operation takes beside a sum of the same size. */
const WEIGHTS: Partial<Record<Operation, number>> = { power: 6, abs: 6, factorial: 6, binomial: 6 };
const STEPS_TO_FAIL = 50;
const BITS_PER_STEP = 500;

/** The steps that it takes to handle a value of this size. */
export function costOf(value: Numeric): number {
  return 0.5 + (sizeOf(value) / BITS_PER_STEP) ** 1.5;
}

interface Point {
  valueOf(variable: string): Numeric;
  /** A value that leaves the real numbers, or is too large, counts as no value. */
  isStrict: boolean;
}

function operate(name: Operation, operands: Numeric[], isStrict: boolean, budget: Budget): Numeric {
  const weight = WEIGHTS[name] ?? 1;
  for (const operand of operands) budget.spend(weight * costOf(operand));
  try {
    const result = OPERATIONS[name](...(operands as [Numeric, Numeric]));
    budget.spend(weight * costOf(result));
    if (sizeOf(result) > MAX_BITS) throw new TooLarge();
    if (isStrict && !isReal(result) && operands.every(isReal)) throw new NoValue();
    return result;
  } catch (error) {
    if (!(error instanceof NoValue)) throw error;
    budget.spend(STEPS_TO_FAIL);
    if (error instanceof TooLarge && !isStrict) return standInFor(name, operands);
    throw error;
  }
}

function valueAt(expression: Expression, point: Point, budget: Budget): Numeric {
  if (expression.type === "number") return expression.value;
  if (expression.type === "variable") {
    budget.spend(expression.name.length);
    return point.valueOf(expression.name);
  }
  const operands = expression.operands.map((operand) => valueAt(operand, point, budget));
  return operate(expression.name, operands, point.isStrict, budget);
}

function hasVariables(expression: Expression): boolean {
  if (expression.type === "operation") return expression.operands.some(hasVariables);
  return expression.type === "variable";
}

export function evaluate(expression: Expression, budget: Budget): Values {
  const points = hasVariables(expression) ? POINTS : POINTS.slice(0, 1);
  for (const isStrict of points.length > 1 ? [true, false] : [false]) {
    const values = points.map((place, index) => {
      const point = { valueOf: (name: string) => place(hashOf(`${name} ${index}`)), isStrict };
      try {
        return valueAt(expression, point, budget);
      } catch (error) {
        if (!(error instanceof NoValue)) throw error;
        return null;
      }
    });
    if (countOf(values) >= Math.min(2, points.length)) return values;
  }
  throw new Unreadable();
}

export function constantOf(values: Values): Numeric | null {
  return values.length === 1 ? (values[0] ?? null) : null;
}

function countOf(values: Values): number {
  return values.filter((value) => value !== null).length;
}

/** The values at the points where both have one. Empty if those are too few to say anything. */
export function pairsOf(first: Values, second: Values): [Numeric, Numeric][] {
  const pairs: [Numeric, Numeric][] = [];
  for (let index = 0; index < Math.max(first.length, second.length); index++) {
    const [a, b] = [first[index % first.length], second[index % second.length]];
    if (a && b) pairs.push([a, b]);
  }
  return 2 * pairs.length >= Math.max(countOf(first), countOf(second)) ? pairs : [];
}

export function sameValues(first: Values, second: Values, tolerance = 0): boolean {
  const pairs = pairsOf(first, second);
  return pairs.length > 0 && pairs.every(([a, b]) => areClose(a, b, tolerance));
}
