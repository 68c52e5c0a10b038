import type { Answer, Interval, List, Named, Relation, Scalar, Tuple } from "./answer.ts";
import { attempt, Budget } from "./budget.ts";
import { constantOf, costOf, pairsOf, sameValues, type Values } from "./evaluate.ts";
import { areClose, divide, isReal, isZero, multiply } from "./numeric.ts";
import { asRegion } from "./region.ts";

/** No decimal is exactly π, so one that is this close counts. */
const IRRATIONAL_TOLERANCE = 1e-9;

function inBaseUnits({ values, unit }: Scalar): Values {
  const size = unit?.measure?.size;
  return size ? values.map((value) => value && multiply(value, size)) : values;
}

function isIrrational({ values }: Scalar): boolean {
  return (constantOf(values)?.precision ?? Infinity) < Infinity;
}

function sameScalars(a: Scalar, b: Scalar, asked: number): boolean {
  if (a.asMeasure && b.unit) return sameScalars(a.asMeasure, b, asked);
  if (b.asMeasure && a.unit) return sameScalars(a, b.asMeasure, asked);
  const isRounded = (a.isDecimal && isIrrational(b)) || (b.isDecimal && isIrrational(a));
  const tolerance = isRounded ? Math.max(asked, IRRATIONAL_TOLERANCE) : asked;
  if (!a.unit && !b.unit) return sameValues(a.values, b.values, tolerance);
  const [labels, otherLabels] = [a.unit?.labels ?? [], b.unit?.labels ?? []];
  const haveLabels = labels.length > 0 && otherLabels.length > 0;
  if (haveLabels && !labels.some((label) => otherLabels.includes(label))) return false;

  const [first, second] = [a.unit?.measure, b.unit?.measure];
  const areSameConverted = (): boolean => sameValues(inBaseUnits(a), inBaseUnits(b), tolerance);
  if (first && second) return first.dimension === second.dimension && areSameConverted();
  // A unit may be left out. One that is a pure number may also be applied: 40% is 40, or 0.4.
  if (sameValues(a.values, b.values, tolerance)) return true;
  return (first ?? second)?.dimension === "" && areSameConverted();
}

/** One is the other times a constant, which for an inequality is positive. */
function sameRelations(a: Relation, b: Relation): boolean {
  const pairs = pairsOf(a.difference, b.difference);
  const [x, y] = pairs.find((pair) => !pair.some(isZero)) ?? [];
  if (a.operator !== b.operator || !x || !y || pairs.length < 3) return false;
  const factor = divide(x, y);
  if ("<≤".includes(a.operator) && !(isReal(factor) && factor.re > 0n)) return false;
  return pairs.every(([first, second]) => areClose(first, multiply(factor, second)));
}

function isSolved({ name, value }: Named): boolean {
  return /^\p{L}$/u.test(name) && value.type === "scalar" && constantOf(value.values) !== null;
}

/** The values of "x = 1, y = 2", which are in an order, unlike those of "x = 1, x = 2". */
function coordinatesOf({ items }: List): Answer[] | null {
  if (items.length < 2 || !items.every((item) => item.type === "named")) return null;
  const names = items.map(({ name }) => name.replace(/_.*/, ""));
  if (new Set(names).size < items.length) return null;
  const isAlphabetic = /^(?:[a-d]+|[x-z]+)$/.test(names.join(""));
  const ordered = isAlphabetic ? items.toSorted((a, b) => (a.name < b.name ? -1 : 1)) : items;
  return ordered.map(({ value }) => value);
}

function stepsToCompare(answer: Answer): number {
  const value = answer.type === "scalar" ? answer.values[0] : null;
  return value ? costOf(value) : 1;
}

/** Its methods take the expected answer first. */
class Comparison {
  readonly #tolerance: number;
  readonly #budget: Budget;

  constructor(tolerance: number, budget: Budget) {
    this.#budget = budget;
    this.#tolerance = tolerance;
  }

  same(a: Answer, b: Answer): boolean {
    this.#budget.spend(stepsToCompare(a) + stepsToCompare(b));
    if (a.type === "choice" || b.type === "choice") return this.#sameChoices(a, b);
    if (a.type === "region" || b.type === "region") return this.#sameRegions(a, b);
    if (a.type === "named" || b.type === "named") return this.#sameNamed(a, b);
    if (a.type === "scalar" && b.type === "scalar") return sameScalars(a, b, this.#tolerance);
    if (a.type === "infinite" && b.type === "infinite") return a.sign === b.sign;
    if (a.type === "text" && b.type === "text") return a.text === b.text;
    if (a.type === "relation" && b.type === "relation") return sameRelations(a, b);
    if (a.type === "list" && b.type === "list") return this.#sameLists(a, b);
    if (a.type === "tuple" && b.type === "tuple") return this.#sameTuples(a, b);
    if (a.type === "ratio" && b.type === "ratio") return this.#inOrder(a.items, b.items);
    if (a.type === "ratio") return b.type === "scalar" && this.#isQuotient(a.items, b);
    if (b.type === "ratio") return a.type === "scalar" && this.#isQuotient(b.items, a);
    const [first, second] = [this.#sequenceOf(a), this.#sequenceOf(b)];
    return first !== null && second !== null && this.#inOrder(first, second);
  }

  #sequenceOf(answer: Answer): Answer[] | null {
    if (answer.type === "list")
      return answer.isSet ? null : (coordinatesOf(answer) ?? answer.items);
    if (answer.type !== "tuple") return null;
    return answer.brackets === "[]" && answer.items.length === 2 ? null : answer.items;
  }

  #inOrder(a: Answer[], b: Answer[]): boolean {
    return a.length === b.length && a.every((item, index) => this.same(item, b[index] as Answer));
  }

  #inAnyOrder<Item>(a: Item[], b: Item[], same: (a: Item, b: Item) => boolean): boolean {
    if (a.length !== b.length) return false;
    const unmatched = [...b];
    return a.every((item) => {
      const index = unmatched.findIndex((other) => same(item, other));
      return index !== -1 && unmatched.splice(index, 1).length === 1;
    });
  }

  #sameLists(a: List, b: List): boolean {
    const [first, second] = [coordinatesOf(a), coordinatesOf(b)];
    if ((first === null) !== (second === null)) {
      return this.#inOrder(first ?? a.items, second ?? b.items);
    }
    if (this.#inAnyOrder(a.items, b.items, (x, y) => this.same(x, y))) return true;
    if (!a.isSet && !b.isSet) return false;
    return (
      a.items.every((x) => b.items.some((y) => this.same(x, y))) &&
      b.items.every((y) => a.items.some((x) => this.same(x, y)))
    );
  }

  #sameTuples(a: Tuple, b: Tuple): boolean {
    const kinds = [a.brackets, b.brackets].sort().join(" ");
    const areIntervals = kinds === "() []" && a.items.length === 2 && a.items[0]?.type === "scalar";
    return !areIntervals && kinds !== "column row" && this.#inOrder(a.items, b.items);
  }

  #isQuotient([top, bottom, ...rest]: Scalar[], quotient: Scalar): boolean {
    const [x, y] = [top, bottom].map((term) => term && constantOf(term.values));
    if (!x || !y || isZero(y) || rest.length > 0) return false;
    return sameValues([divide(x, y)], quotient.values, this.#tolerance);
  }

  #sameChoices(a: Answer, b: Answer): boolean {
    if (a.type === "choice" && b.type === "choice") return a.letter === b.letter;
    const [choice, other] = a.type === "choice" ? [a, b] : [b, a];
    if (choice.type !== "choice") return false;
    if (other.type === "scalar" && other.letter?.toUpperCase() === choice.letter) return true;
    if (other.type === "named") return this.same(choice, other.value);
    return choice.value !== null && this.same(choice.value, other);
  }

  #sameRegions(a: Answer, b: Answer): boolean {
    const [first, second] = [asRegion(a), asRegion(b)];
    if (first === null || second === null) return false;
    const variables = [first.variable, second.variable].filter((name) => name?.length === 1);
    if (new Set(variables).size > 1) return false;
    const sameIntervals = (x: Interval, y: Interval): boolean =>
      x.hasLow === y.hasLow &&
      x.hasHigh === y.hasHigh &&
      this.#inOrder([x.low, x.high], [y.low, y.high]);
    return this.#inAnyOrder(first.intervals, second.intervals, sameIntervals);
  }

  #sameNamed(a: Answer, b: Answer): boolean {
    if (a.type === "named" && b.type === "named") {
      // y, f(x) and "area" may name the same thing, and x_1 is an x. But x is not y.
      const [first, second] = [a, b].map(({ name }) => name.replace(/_.*/, ""));
      const areOthers =
        [a, b].every(({ relation }) => relation) && !/\(|\p{L}{3}/u.test(`${a.name} ${b.name}`);
      const areTuplesOfNames = a.name.startsWith("(") && b.name.startsWith("(");
      if ((first === second || !(areOthers || areTuplesOfNames)) && this.same(a.value, b.value))
        return true;
      return a.relation !== null && b.relation !== null && sameRelations(a.relation, b.relation);
    }
    const [named, other] = a.type === "named" ? [a, b] : [b, a];
    if (named.type !== "named") return false;
    if (other.type === "relation") {
      // x = 5 is not answered by 2x + 3 = 13, which may be the question.
      if (isSolved(named) && !other.isAgainstZero) return false;
      return named.relation !== null && sameRelations(named.relation, other);
    }
    // "m + n = 33" answers 33, but 5 is only a part of the expected equation x + y = 5.
    if (named === a) return !/^\p{L}[-+]|^[a-z]{2}$/u.test(named.name) && this.same(named.value, b);
    return this.same(a, named.value);
  }
}

/** `tolerance` is relative to the expected value. */
export function areEqual(
  expected: Answer,
  given: Answer,
  tolerance: number,
  budget: Budget,
): boolean {
  return attempt(() => new Comparison(tolerance, budget).same(expected, given)) ?? false;
}

/** Whether the two can be read so that they are equal. */
export function mayBeEqual(
  expected: Answer[],
  given: Answer[],
  tolerance: number,
  budget = new Budget(),
): boolean {
  return expected.some((a) => given.some((b) => areEqual(a, b, tolerance, budget)));
}
