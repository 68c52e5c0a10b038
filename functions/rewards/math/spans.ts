// Cuts prose into sentences, and a sentence into mathematics and words.
import { MATH_WORDS } from "./expression.ts";

/** As in Pandoc, "$5 and $6" holds no formula. */
const FORMULA = [
  /\$\$[^$]{1,2000}\$\$/,
  /\\begin\{(?:(?!\\begin\{).)+?\\end\{[a-zA-Z*]+\}/,
  /\\\[(?:(?!(?<!\\)\\\[).)+?\\\]/,
  /\\\((?:(?!\\\().)+?\\\)/,
  /(?<!\\)\$(?:(?:\\\$|[^$\n]){0,1999}[^$\s\\(*]| [^$\n]{1,2000} )\$(?!\d)/,
]
  .map(({ source }) => source)
  .join("|");
const FORMULAS = new RegExp(FORMULA, "gs");
const STOP = /\n|[.!?。](?<!\\.|(?:\.\.|\b[A-J]|\bsq|\b[ap]\.m)\.)\**(?=\s|$)/;
const FORMULA_OR_STOP = new RegExp(`${FORMULA}|(${STOP.source})`, "gs");
const STOP_IN_FORMULA = /\.\s?(?:\$+|\\[)\]])$/;

const TOKEN = new RegExp(`(?:${FORMULA}|\\\\[a-z]+\\{[^{}]{0,100}\\}|\\S)+`, "gs");
const BULLET = /^(?:[-*>#]+|\d+[.)]) (?=\D)/;
const BOLD_MARK = /^\*\*|\*\*(?=\W{0,4}$)/g;
const SPELLED_OPERATOR = /(?<=\d) (plus|minus|times|out of|divided by) (?=\d)/g;
const OPERATORS: Record<string, string> = { plus: "+", minus: "-", times: "*" };

const MATH_WORD = new RegExp(`^\\(?(?:${MATH_WORDS.join("|")})(?![a-z])`);
const MATH_SYMBOL = /[\d\\$=<>≤≥≠≈±∞∅π√∪∈ℝ^¼-¾⅐-⅞²³]|^[-−+*/×·÷(){}[\]]+$|^\W*\w[-+*/]\w\W*$/;
const OPERATOR = /[-−+*/×·÷=<>≤≥≠≈∈^]/;
const MAY_BE_VARIABLE = /^(?!(?:is|of|to|or|be|by|at)$)[([]?\p{L}{1,2}(?:\(\w\))?[)\],]*$/u;

function unlessEmpty(sentence: string): string[] {
  return /[^\s*_#:>`-]/.test(sentence) ? [sentence.trim()] : [];
}

/** Without their final stops. A formula is never split. */
export function* sentencesOf(text: string): Generator<string> {
  let start = 0;
  for (const { 0: found, 1: stop, index } of text.matchAll(FORMULA_OR_STOP)) {
    if (stop === undefined && !STOP_IN_FORMULA.test(found)) continue;
    yield* unlessEmpty(text.slice(start, index) + (stop === undefined ? found : stop.slice(1)));
    start = index + found.length;
  }
  yield* unlessEmpty(text.slice(start));
}

/** The same length, with no words left inside formulas. */
export function withFormulasMasked(sentence: string): string {
  return sentence.replace(FORMULAS, (formula) => "$".repeat(formula.length));
}

/** A stretch of mathematics, and the words on each side up to the next one. */
export interface Span {
  before: string;
  math: string;
  after: string;
}

function isMath(token: string, previous = "", next = ""): boolean {
  if (MATH_SYMBOL.test(token) || MATH_WORD.test(token)) return true;
  if (token === "U") return /[)\]]$/.test(previous);
  const isOperand =
    OPERATOR.test(previous.slice(-1) + next.charAt(0)) ||
    /[([{]$|^\\[a-z]+$/.test(previous) ||
    /^\\(?!text|[()[\]])/.test(next);
  return MAY_BE_VARIABLE.test(token) && (isOperand || MATH_WORD.test(previous));
}

export function spansOf(sentence: string): Span[] {
  const text = sentence
    .replace(BULLET, "")
    .replace(SPELLED_OPERATOR, (_, word) => OPERATORS[word] ?? "/");
  const tokens = (text.match(TOKEN) ?? []).map((token) => token.replace(BOLD_MARK, ""));
  const spans: Span[] = [];
  let words = "";
  for (const [index, token] of tokens.entries()) {
    const last = spans.at(-1);
    if (!isMath(token, tokens[index - 1], tokens[index + 1])) {
      words += words === "" ? token : ` ${token}`;
      if (last) last.after = words;
    } else if (last && words === "") last.math += ` ${token}`;
    else {
      spans.push({ before: words, math: token, after: "" });
      words = "";
    }
  }
  return spans.filter(({ math }) => /[\p{L}\p{N}∞∅]/u.test(math));
}
