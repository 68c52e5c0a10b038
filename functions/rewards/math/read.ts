// Reads the structure of an answer. All of the text is read, or it stays text: never a fragment.
import type { Answer, Choice, Interval, Region, Relation, Scalar, Tuple } from "./answer.ts";
import { enclosureOf, splitOutside } from "./brackets.ts";
import { attempt, type Budget, MAX_ANSWER_CHARACTERS, MAX_DEPTH, Unreadable } from "./budget.ts";
import { areEqual } from "./equal.ts";
import { constantOf } from "./evaluate.ts";
import { isWord, MATH_WORDS } from "./expression.ts";
import { INTEGER, normalize } from "./normalize.ts";
import {
  asRegion,
  complement,
  HIGHEST,
  intersection,
  intersectionOf,
  intervalOf,
  isBound,
  isOrdered,
  LOWEST,
  REAL_LINE,
  regionOf,
  unionOf,
} from "./region.ts";
import { integerOf, readScalar } from "./scalar.ts";
import { signChoicesOf, spellingsOf } from "./spellings.ts";
import { EVERY_REAL, NOTHING, plainText, withNumbersInDigits } from "./words.ts";

const SEPARATOR = /[,;]\s?(?:(?:and|or)\b)?|\b(?:and|or)\b/g;
const VARIABLE = /^[a-zA-Zα-ω](?:_(?:\w+|\{\w+\}))?$/;
/** What may stand before "=" only to say what the value is of. */
const NAMES = [
  // x, a_{10}, f^{-1}(x), \angle ABC, total cost
  /^(?:m?\\(?:angle|triangle|overline)\s?)?\{?\p{L}[\p{L}\s']*\}?(?:_(?:\w+|\{[^{}]*\}))?(?:\^\{-1\})?(?:\([^()]*\))?$/u,
  // m + n, dy/dx
  /^\p{L}(?:\s?[-+*/]\s?\p{L})+$|^frac\s?\{\p{L}+\}\{\p{L}+\}$/u,
  // (x, y), |AB|, [ABC], E[X]
  /^\(\p{L}(?:,\s?\p{L})+\)$|^\|\p{L}+\|$|^(?:\\mathbb\{E\}|E)?\[\p{L}+\]$/u,
  /^\\(?:max|min|lim|det|gcd|deg|sum|prod|int|Pr)(?![a-z])/,
];
const CHOICE =
  /^(?:(?:[Oo]ption|[Cc]hoice)\s)?(?:\(([A-Ja-j])\)|([A-J])(?:$|[).:](?=\s|$)|\s(?=\(.*\)$)))[.:]?\s?(.*)$/;
const ANOTHER_CHOICE =
  /(?<![\w'°])[A-J](?![\w']|\s[a-z]{3})|\([a-j]\)|^[a-j]$|^[-+*/^=,]\s|^[+*/^=,]/;
const SEVERAL_VALUES = /^\p{L}\s?=[^=]+(?:,|\band)\s?\p{L}\s?=/u;
const POINT_NAME = /^[A-Z]\s?(?=\([^()]+,[^()]+\)$)/;
const TRANSPOSE = /\^(?:T|\{T\}|\{?\\top\}?)$/;
const SCALED_MATRIX = /^([^[(⊞]+?)[\s*]*\[⊞([^⊞]*)\]$/;

function withoutSpaces(text: string): string {
  return text.replace(/[\s{}]/g, "");
}

/** Read as products, "east" would equal "seat", and the order "BCA" would equal "ABC". */
function isAllWords(text: string): boolean {
  if (!/^(?:[a-z]{2}|an?\s[a-z]{3})[a-z\s-]*$/i.test(text)) return false;
  const words = text.split(/[\s-]/);
  if (words.some((word) => MATH_WORDS.includes(word))) return false;
  return text.includes("-") ? words.some(isWord) : !/^(?:[a-c]{2,3}|[x-z]{2,3})$/.test(text);
}

class Reader {
  readonly #budget: Budget;
  #depth = 0;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  whole(text: string): Answer {
    return this.#choice(text) ?? this.#list(text);
  }

  #choice(text: string): Choice | null {
    const [, bracketed, bare, rest = ""] = CHOICE.exec(text) ?? [];
    const letter = (bracketed ?? bare)?.toUpperCase();
    if (letter === undefined || ANOTHER_CHOICE.test(rest)) return null;
    if (rest !== "" && /^\([a-j]\)\S/.test(text)) return null;
    return { type: "choice", letter, value: rest === "" ? null : this.#list(rest) };
  }

  #items(parts: string[]): Answer[] {
    // In {±1} and x ∈ {±1}, the signs are chosen inside the braces.
    const choices = parts.flatMap((part) =>
      /(?:^|[∈=]\s?)\{.*\}$/.test(part) ? [part] : signChoicesOf(part),
    );
    return choices.map((choice) => this.#one(choice));
  }

  #list(text: string): Answer {
    // x = 1, y = 2 or x = 2, y = 1
    const solutions = splitOutside(text, /;|\bor\b/g).parts;
    if (solutions.length > 1 && solutions.every((part) => SEVERAL_VALUES.test(part))) {
      const items = solutions.map((part) => this.#list(part.replace(/,$/, "")));
      return { type: "list", isSet: false, items };
    }
    const { parts, separators } = splitOutside(withNumbersInDigits(text), SEPARATOR);
    const items = this.#items(parts);
    const [first] = items;
    if (first && items.length === 1) return first;
    // 1/2 or 0.5
    const isRestated = first && separators.join() === "or" && items.length === 2;
    if (isRestated && areEqual(first, items[1] as Answer, 0, this.#budget)) return first;
    const list: Answer = { type: "list", isSet: false, items };
    if (!items.some(({ type }) => type === "region")) return list;
    this.#budget.spend(items.length ** 2);
    // "x > 1, x ≠ 3" means both. "x < 1, x > 3" cannot, so it means either.
    const both = separators.join().includes("or") ? null : attempt(() => intersectionOf(items));
    return (both?.intervals.length ? both : unionOf(items)) ?? list;
  }

  #one(text: string): Answer {
    this.#budget.spend(10 + text.length / 2);
    if (text === "" || ++this.#depth > MAX_DEPTH) throw new Unreadable();
    const answer =
      this.#relation(text) ??
      this.#setOperation(text) ??
      this.#enclosed(text) ??
      this.#ratio(text) ??
      this.#single(text);
    this.#depth--;
    return answer;
  }

  #single(written: string): Answer {
    if (NOTHING.test(written)) return { type: "list", isSet: true, items: [] };
    if (EVERY_REAL.test(written)) return { type: "region", variable: null, intervals: [REAL_LINE] };
    const text = withNumbersInDigits(written);
    if (/^[+-]?\s?∞$/.test(text)) return text.startsWith("-") ? LOWEST : HIGHEST;
    const scalar = isAllWords(text) ? null : readScalar(text, this.#budget);
    return scalar ?? { type: "text", text: plainText(written) };
  }

  #ratio(text: string): Answer | null {
    const { parts } = splitOutside(text, /:/g);
    if (parts.length === 1) return null;
    const items = parts.map((part) => readScalar(part, this.#budget));
    return items.every((item) => item !== null) ? { type: "ratio", items } : null;
  }

  #enclosed(text: string): Answer | null {
    const [, factor, body] = SCALED_MATRIX.exec(text) ?? [];
    if (body !== undefined) return this.#matrix(body, factor === "-" ? "-1" : factor);
    const enclosure = enclosureOf(text.replace(POINT_NAME, "").replace(TRANSPOSE, ""));
    if (enclosure === null) return null;
    const { brackets, inner } = enclosure;
    if (inner.startsWith("⊞")) {
      const isTransposedRow = TRANSPOSE.test(text) && !inner.includes(";");
      if (isTransposedRow) return this.#matrix(inner.slice(1).replaceAll("&", ";"));
      return TRANSPOSE.test(text) ? null : this.#matrix(inner.slice(1));
    }
    if (inner.startsWith("[⊞") && enclosureOf(inner)) return this.#one(inner);
    if (brackets === "{}") return this.#set(inner);
    const { parts } = splitOutside(inner, /[,;]/g);
    if (parts.length === 1) return brackets === "()" ? this.#one(inner) : null;
    const items = parts.map((part) => this.#one(part));
    const isSurelyInterval = /\(\]|\[\)/.test(brackets) || items.some((i) => i.type === "infinite");
    return (isSurelyInterval && intervalOf(brackets, items)) || { type: "tuple", brackets, items };
  }

  #set(inner: string): Answer {
    if (inner === "") return { type: "list", isSet: true, items: [] };
    const condition = /^\p{L}\s?(?:∈\s?ℝ\s?)?[|:](.+)$/u.exec(inner)?.[1];
    if (condition !== undefined) return this.#list(condition.trim());
    const items = this.#items(splitOutside(inner, SEPARATOR).parts);
    return items.length === 1 && items[0] ? items[0] : { type: "list", isSet: true, items };
  }

  #matrix(body: string, factor?: string): Tuple {
    const rows = splitOutside(body, /;/g).parts.map((row) =>
      splitOutside(row, /&/g).parts.map((cell) =>
        this.#one(factor ? `(${factor})*(${cell})` : cell),
      ),
    );
    if (rows.length === 1) return { type: "tuple", brackets: "row", items: rows.flat() };
    if (rows.every((row) => row.length === 1)) {
      return { type: "tuple", brackets: "column", items: rows.flat() };
    }
    const items = rows.map((row): Tuple => ({ type: "tuple", brackets: "row", items: row }));
    return { type: "tuple", brackets: "column", items };
  }

  #setOperation(text: string): Region | null {
    const { parts: united } = splitOutside(text, /∪/g);
    if (united.length > 1) return unionOf(united.map((part) => this.#one(part)));
    const { parts: met } = splitOutside(text, /∩/g);
    if (met.length > 1) return intersectionOf(met.map((part) => this.#one(part)));
    const { parts } = splitOutside(text, /∖|\bexcept\b|(?<=ℝ\s?)[-\\]/g);
    if (parts.length !== 2) return null;
    const [whole, removed] = parts.map((part) => asRegion(this.#list(part)));
    if (!whole || !removed) return null;
    return regionOf([whole], intersection([whole.intervals, complement(removed.intervals)]));
  }

  #relation(text: string): Answer | null {
    const { parts, separators } = splitOutside(text, /[=≈<>≤≥≠∈]/g);
    const [left = "", right = ""] = parts;
    const operators = separators.join("");
    if (operators === "") return null;
    if (/^[=≈]+$/.test(operators)) return this.#equalities(parts, separators);
    if (operators === "∈" && NAMES.some((name) => name.test(left))) {
      const value = this.#one(right);
      const region = value.type === "list" ? null : asRegion(value);
      return region ? { ...region, variable: left } : value;
    }
    if (/^[>≥]{1,2}$/.test(operators)) {
      const mirrored = separators.map((operator) => (operator === ">" ? "<" : "≤"));
      return this.#inequality(parts.toReversed(), mirrored.toReversed());
    }
    return /^(?:[<≤]{1,2}|≠)$/.test(operators) ? this.#inequality(parts, separators) : null;
  }

  #equalities(sides: string[], operators: string[]): Answer | null {
    const [first = "", second = ""] = sides;
    if (first === "") return sides.length === 2 ? this.#one(second) : null;
    const isName = NAMES.some((name) => name.test(first));
    if (!isName && sides.length === 2 && VARIABLE.test(second) && !/\p{L}/u.test(first)) {
      return this.#equalities([second, first], operators);
    }
    // What follows "≈" only rounds the value before it.
    const start = isName ? 1 : 0;
    const rounding = operators.indexOf("≈", start);
    const exact = sides.slice(start, rounding === -1 ? undefined : rounding + 1);
    const steps = exact.map((side) => this.#one(side));
    const value = steps.at(-1);
    // In A = πr² = 25π, the formula is only a step.
    const isFormula = (step: Answer): boolean =>
      isName && step.type === "scalar" && constantOf(step.values) === null;
    const isChain =
      value !== undefined &&
      steps.slice(0, -1).every((step) => isFormula(step) || areEqual(step, value, 0, this.#budget));
    const relation = sides.length === 2 ? this.#difference(first, second, "=") : null;
    if (!isChain) return relation;
    return isName ? { type: "named", name: withoutSpaces(first), value, relation } : value;
  }

  #difference(left: string, right: string, operator: Relation["operator"]): Relation | null {
    const difference = readScalar(`(${left})-(${right})`, this.#budget)?.values;
    if (!difference || constantOf(difference)) return null;
    return { type: "relation", operator, difference, isAgainstZero: [left, right].includes("0") };
  }

  /** The sides are in rising order. */
  #inequality(sides: string[], operators: string[]): Answer | null {
    const place = sides.length === 3 ? 1 : sides.findIndex((side) => VARIABLE.test(side));
    const variable = sides[place] ?? "";
    const [low, high] = [sides[place - 1], sides[place + 1]].map((side, index) =>
      side === undefined ? [LOWEST, HIGHEST][index] : this.#one(side),
    );
    const isSolved = VARIABLE.test(variable) && isBound(low) && isBound(high);
    if (!isSolved || (sides.length === 2 && !(isOrdered(low) && isOrdered(high)))) {
      const [left = "", right = ""] = sides;
      return sides.length === 2 ? this.#difference(left, right, operators[0] as "<") : null;
    }
    const [hasLow, hasHigh] = [operators[place - 1] === "≤", operators[place] === "≤"];
    let intervals: Interval[] = [{ low, high, hasLow, hasHigh }];
    if (operators[0] === "≠") {
      const point = (place === 0 ? high : low) as Scalar;
      intervals = complement([{ low: point, high: point, hasLow: true, hasHigh: true }]);
    }
    return { type: "region", variable, intervals };
  }
}

/** What an answer may mean, likeliest first. None if it is empty or too long. */
export function readAnswer(written: string, budget: Budget): Answer[] {
  if (written.length > MAX_ANSWER_CHARACTERS) return [];
  const text = normalize(written);
  if (text === "") return [];
  // Most answers are integers, which have no structure to look for.
  if (INTEGER.test(text)) return [integerOf(text)];
  return spellingsOf(text).map(
    (spelling) =>
      attempt(() => new Reader(budget).whole(spelling)) ?? { type: "text", text: plainText(text) },
  );
}
