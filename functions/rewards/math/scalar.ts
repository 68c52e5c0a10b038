import type { Scalar } from "./answer.ts";
import { attempt, type Budget } from "./budget.ts";
import { constantOf, evaluate } from "./evaluate.ts";
import { parseExpression } from "./expression.ts";
import { add, compare, divide, fraction, multiply, ONE } from "./numeric.ts";
import { parseUnit, type Unit, unitSplitsOf } from "./units.ts";

const CURRENCY = /[¤€£¥₹]/;
const IN_A_BASE = /^(-?[\d.]+)\s?(?:_\s?\{?\(?(\d+)\)?\}?|\(?base\s(\d+)\)?)$/;
const PLAIN_NUMBER = /^-?\d+(?:\.\d+)?$/;
const TWO_MEASURES = /^(\d+\s?[a-z]+)\s(\d+\s?[a-z]+)$/;
const ORDINAL = /^(\d+)(?:\^\{)?\s?(?:st|nd|rd|th)\b\}?/;

export function integerOf(digits: string): Scalar {
  const values = [fraction(BigInt(digits))];
  return { type: "scalar", values, unit: null, letter: null, isDecimal: false };
}

function scalarOf(text: string, unit: Unit | null, budget: Budget): Scalar | null {
  return attempt(() => {
    budget.spend(10 + text.length);
    const values = evaluate(parseExpression(text), budget);
    const letter = /^[a-z]$/i.test(text) ? text : null;
    return { type: "scalar", values, unit, letter, isDecimal: /^-?\d*\.\d+$/.test(text) };
  });
}

/** 1 hour 30 minutes, as an amount of its first unit. */
function sumOfMeasures(text: string, budget: Budget): Scalar | null {
  const terms = TWO_MEASURES.exec(text)?.slice(1) ?? [];
  const [large, small] = terms.map((term) => readScalar(term, budget));
  const [first, second] = [large?.unit?.measure, small?.unit?.measure];
  const [a, b] = [large, small].map((term) => term && constantOf(term.values));
  if (!large || !a || !b || !first || first.dimension !== second?.dimension) return null;
  if (compare(second.size, first.size) >= 0) return null;
  return { ...large, values: [add(a, multiply(b, divide(second.size, first.size)))] };
}

/** A number or an expression, with its unit if it has one. */
export function readScalar(written: string, budget: Budget): Scalar | null {
  if (PLAIN_NUMBER.test(written)) return scalarOf(written, null, budget);
  const [, digits, subscript, spelled] = IN_A_BASE.exec(written) ?? [];
  if (digits !== undefined) {
    // The task names the base, so 52 answers it as 52_8 does.
    const measure = { dimension: `base ${subscript ?? spelled}`, size: ONE };
    return scalarOf(digits, { measure, labels: [] }, budget);
  }
  const symbol = /[¤€£¥₹]\s?-?[\d.f]/.test(written) ? CURRENCY.exec(written)?.[0] : undefined;
  const currency = symbol === undefined ? null : parseUnit(symbol, true);
  const text = (symbol ? written.replaceAll(symbol, "") : written).replace(ORDINAL, "$1").trim();
  for (const { amount, unit, isSurelyUnit, isLikelyProduct } of unitSplitsOf(text)) {
    const scalar = scalarOf(amount, currency ?? unit, budget);
    if (!scalar || !(isSurelyUnit || constantOf(scalar.values))) continue;
    const product = isLikelyProduct ? scalarOf(text, currency, budget) : null;
    return product ? { ...product, asMeasure: scalar } : scalar;
  }
  return sumOfMeasures(text, budget) ?? scalarOf(text, currency, budget);
}
