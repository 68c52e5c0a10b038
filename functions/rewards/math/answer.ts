// What an answer can be, once it has been read.
import type { Values } from "./evaluate.ts";
import type { Unit } from "./units.ts";

/** A number or an expression. */
export interface Scalar {
  type: "scalar";
  values: Values;
  unit: Unit | null;
  /** If it is written as one letter, which may also be a choice. */
  letter: string | null;
  /** Written as digits with a point, and so perhaps rounded. */
  isDecimal: boolean;
  /** What a product such as 2mg means beside an answer that has a unit. */
  asMeasure?: Scalar;
}

export interface Infinite {
  type: "infinite";
  sign: 1 | -1;
}

export type Bound = Scalar | Infinite;

export interface Interval {
  low: Bound;
  high: Bound;
  hasLow: boolean;
  hasHigh: boolean;
}

/** A part of the real line: intervals, their unions, and inequalities solved for one variable. */
export interface Region {
  type: "region";
  variable: string | null;
  intervals: Interval[];
}

/** Ordered. With two items it may also be an interval. A matrix is a tuple of its rows. */
export interface Tuple {
  type: "tuple";
  /** Such as "()" or "[]"; "row" or "column" for a vector that was written as a matrix. */
  brackets: string;
  items: Answer[];
}

/** Unordered. Repeats count, unless it is a set. */
export interface List {
  type: "list";
  isSet: boolean;
  items: Answer[];
}

/** left - right, which is zero, below zero, or at most zero. */
export interface Relation {
  type: "relation";
  operator: "=" | "<" | "≤" | "≠";
  difference: Values;
  /** Whether a side is written as 0. */
  isAgainstZero: boolean;
}

/** x = 5, f(x) = x^2 or (x, y) = (1, 2) */
export interface Named {
  type: "named";
  name: string;
  value: Answer;
  /** The same, read as an equation. */
  relation: Relation | null;
}

/** (C), or (C) 12 */
export interface Choice {
  type: "choice";
  letter: string;
  value: Answer | null;
}

/** 3:4, or a time of day */
export interface Ratio {
  type: "ratio";
  items: Scalar[];
}

/** Words, or notation that we cannot read. It equals only the same text. */
export interface Text {
  type: "text";
  text: string;
}

export type Answer = Bound | Region | Tuple | List | Relation | Named | Choice | Ratio | Text;
