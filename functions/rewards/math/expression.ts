// Parses one expression, in plain notation or what `normalize` leaves of LaTeX.
import { MAX_DEPTH, Unreadable } from "./budget.ts";
import { add, decimal, E, fraction, I, type Numeric, PI } from "./numeric.ts";
import { FUNCTIONS, type Operation } from "./operations.ts";

export type Expression =
  | { type: "number"; value: Numeric }
  | { type: "variable"; name: string }
  | { type: "operation"; name: Operation; operands: Expression[] };

const FUNCTION_NAMES = [...Object.keys(FUNCTIONS), "log"].sort((a, b) => b.length - a.length);
/** Words that are mathematics, and so neither prose nor a unit. */
export const MATH_WORDS = [...FUNCTION_NAMES, "sqrt", "cbrt", "frac", "binom", "pi"];

const FUNCTION = new RegExp(FUNCTION_NAMES.join("|"), "y");
const MATH_WORD = new RegExp(MATH_WORDS.join("|"), "g");
const NUMBER = /\d+(?:\.\d+)?|\.\d+/y;
const REPEATING_DECIMAL = /(\d*)\.(\d*)\s?\\overline\s?(?:\{(\d+)\}|(\d))/y;
const SCIENTIFIC = /(\d+\.?\d*|\.\d+)[eE]([+-]?)(\d+)(?![.\d])/y;
const MIXED_NUMBER = /(\d+)(?:\s?frac\s?(?:\{(\d+)\}|(\d))\s?(?:\{(\d+)\}|(\d))|\s(\d+)\/(\d+))/y;
const VARIABLE = /([a-zA-Zα-ωΑ-Ω]'*)(?:_\s?(?:\{([^{}]+)\}|(\d+|\p{L})))?/uy;
const TOO_MANY_LETTERS = /[a-zA-Zα-ω]{32}/;
const FACTOR_START = /[\d.a-zA-Zα-ωΑ-Ω([{⌊⌈√]/y;
const CONSTANTS = new Map([
  ["π", PI],
  ["e", E],
  ["i", I],
]);
const CLOSERS = new Map([
  ["(", ")"],
  ["[", "]"],
  ["{", "}"],
]);

function number(value: Numeric): Expression {
  return { type: "number", value };
}

function apply(name: Operation, ...operands: Expression[]): Expression {
  return { type: "operation", name, operands };
}

function root(radicand: Expression, degree: Expression): Expression {
  return apply("power", radicand, apply("divide", number(fraction(1n)), degree));
}

class Parser {
  readonly #text: string;
  #position = 0;
  #depth = 0;
  #isInsideBars = false;

  constructor(text: string) {
    this.#text = text;
  }

  whole(): Expression {
    const expression = this.#sum();
    if (this.#next() !== "") throw new Unreadable();
    return expression;
  }

  /** The next character that is not white space. */
  #next(): string {
    while (/\s/.test(this.#text.charAt(this.#position))) this.#position++;
    return this.#text.charAt(this.#position);
  }

  #peek(pattern: RegExp): RegExpExecArray | null {
    this.#next();
    pattern.lastIndex = this.#position;
    return pattern.exec(this.#text);
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    const found = this.#peek(pattern);
    if (found) this.#position += found[0].length;
    return found;
  }

  #take(symbol: string): boolean {
    this.#next();
    const isThere = this.#text.startsWith(symbol, this.#position);
    if (isThere) this.#position += symbol.length;
    return isThere;
  }

  #nested(parse: () => Expression): Expression {
    if (++this.#depth > 2 * MAX_DEPTH) throw new Unreadable();
    const expression = parse();
    this.#depth--;
    return expression;
  }

  #until(closer: string): Expression {
    const wasInsideBars = this.#isInsideBars;
    this.#isInsideBars = closer === "|";
    const inner = this.#sum();
    if (!this.#take(closer)) throw new Unreadable();
    this.#isInsideBars = wasInsideBars;
    return inner;
  }

  #sum(): Expression {
    let sum = this.#product();
    for (;;) {
      if (this.#take("+")) sum = apply("add", sum, this.#product());
      else if (this.#take("-")) sum = apply("subtract", sum, this.#product());
      else return sum;
    }
  }

  #product(): Expression {
    let product = this.#signed();
    for (;;) {
      if (this.#take("*")) product = apply("multiply", product, this.#signed());
      else if (this.#take("/")) product = apply("divide", product, this.#signed());
      else if (this.#isAtFactor()) product = apply("multiply", product, this.#power());
      else return product;
    }
  }

  #isAtFactor(): boolean {
    if (this.#next() === "|") return !this.#isInsideBars;
    // Neither "2 3" nor "x2" is a product.
    const before = this.#text.slice(Math.max(0, this.#position - 2), this.#position);
    if (this.#peek(NUMBER) && /[\da-zA-Z]\s?$/.test(before)) throw new Unreadable();
    return this.#peek(FACTOR_START) !== null;
  }

  #signed(): Expression {
    return this.#nested(() => {
      if (this.#take("-")) return apply("negate", this.#signed());
      return this.#take("+") ? this.#signed() : this.#power();
    });
  }

  #power(): Expression {
    let base = this.#atom();
    if (this.#take("!")) base = apply("factorial", base);
    if (this.#take("°")) base = apply("multiply", base, number({ ...PI, den: PI.den * 180n }));
    if (this.#take("%")) base = apply("divide", base, number(fraction(100n)));
    return this.#take("^") ? apply("power", base, this.#exponent()) : base;
  }

  #exponent(): Expression {
    return this.#nested(() => {
      if (this.#take("-")) return apply("negate", this.#exponent());
      const base = this.#operand();
      return this.#take("^") ? apply("power", base, this.#exponent()) : base;
    });
  }

  /** Of a root, a power or a logarithm's base, where 2\frac{1}{2} is no mixed number. */
  #operand(): Expression {
    const digits = this.#match(NUMBER);
    return digits ? number(decimal(digits[0])) : this.#atom();
  }

  /** Of a LaTeX command, where \frac12 is a half. */
  #argument(): Expression {
    const digit = this.#match(/\d/y);
    return digit ? number(decimal(digit[0])) : this.#atom();
  }

  #atom(): Expression {
    return this.#nested(() => {
      const atom = this.#number() ?? this.#bracketed() ?? this.#command() ?? this.#symbol();
      if (atom === null) throw new Unreadable();
      return atom;
    });
  }

  #number(): Expression | null {
    const repeating = this.#match(REPEATING_DECIMAL);
    if (repeating) {
      const [, whole, places = "", several, single] = repeating;
      const period = several ?? single ?? "";
      const nines = BigInt("9".repeat(period.length) + "0".repeat(places.length));
      return number(add(decimal(`0${whole}.${places}`), fraction(BigInt(period), nines)));
    }
    const scientific = this.#match(SCIENTIFIC);
    if (scientific) {
      const [, digits = "", sign, exponent = ""] = scientific;
      const scale = apply("power", number(fraction(10n)), number(decimal(exponent)));
      return apply(sign === "-" ? "divide" : "multiply", number(decimal(digits)), scale);
    }
    const mixed = this.#peek(MIXED_NUMBER)?.slice(1).filter(Boolean).map(BigInt);
    const [whole = 0n, top = 0n, bottom = 0n] = mixed ?? [];
    if (top < bottom && this.#match(MIXED_NUMBER)) {
      return number(fraction(whole * bottom + top, bottom));
    }
    const digits = this.#match(NUMBER);
    return digits && number(decimal(digits[0]));
  }

  #bracketed(): Expression | null {
    if (this.#take("|")) return apply("abs", this.#until("|"));
    if (this.#take("⌊")) return apply("floor", this.#until("⌋"));
    if (this.#take("⌈")) return apply("ceil", this.#until("⌉"));
    const closer = CLOSERS.get(this.#next());
    if (closer === undefined) return null;
    this.#position++;
    return this.#until(closer);
  }

  #command(): Expression | null {
    if (this.#take("frac")) return apply("divide", this.#argument(), this.#argument());
    if (this.#take("binom")) return apply("binomial", this.#argument(), this.#argument());
    if (this.#take("cbrt")) return root(this.#operand(), number(fraction(3n)));
    if (this.#take("√") || this.#take("sqrt")) {
      const degree = this.#take("[") ? this.#until("]") : number(fraction(2n));
      return root(this.#operand(), degree);
    }
    const name = this.#match(FUNCTION)?.[0];
    return name === undefined ? null : this.#call(name);
  }

  #call(name: string): Expression {
    if (`arc${name}` in FUNCTIONS && this.#match(/\^\s?(?:\{-1\}|\(-1\)|-1)/y)) {
      return apply(`arc${name}` as Operation, this.#callArgument());
    }
    const base = name === "log" && this.#take("_") ? this.#operand() : number(fraction(10n));
    const exponent = this.#take("^") ? this.#argument() : null;
    const argument = this.#callArgument();
    const value =
      name === "log"
        ? apply("divide", apply("ln", argument), apply("ln", base))
        : apply(name as Operation, argument);
    return exponent ? apply("power", value, exponent) : value;
  }

  /** Without brackets, it runs to the next operator or function: sin 2x cos x. */
  #callArgument(): Expression {
    if (/[({|]/.test(this.#next())) return this.#atom();
    let argument = this.#signed();
    while (this.#isAtFactor() && !this.#peek(FUNCTION) && this.#next() !== "(") {
      argument = apply("multiply", argument, this.#power());
    }
    return argument;
  }

  #symbol(): Expression | null {
    if (this.#take("pi")) return number(PI);
    const [, letter, several, single] = this.#match(VARIABLE) ?? [];
    if (letter === undefined) return null;
    const subscript = (several ?? single)?.replace(/\s/g, "");
    const name = subscript === undefined ? letter : `${letter}_${subscript}`;
    const constant = CONSTANTS.get(name);
    return constant ? number(constant) : { type: "variable", name };
  }
}

/** Whether letters spell a word, as opposed to a product of variables such as "abc" or "nxy". */
export function isWord(letters: string): boolean {
  if (letters.replace(MATH_WORD, "").length < 2 || /^[a-ex-z]+$/.test(letters)) return false;
  return letters.length > 2 && /[aeiou]/i.test(letters);
}

export function parseExpression(text: string): Expression {
  if (TOO_MANY_LETTERS.test(text)) throw new Unreadable();
  const runs = text.replace(/_\{[^{}]*\}|\\overline/g, "").match(/[a-zA-Z]{4,}/g) ?? [];
  if (runs.some((run) => run.split(MATH_WORD).some((part) => part.length > 3 && isWord(part)))) {
    throw new Unreadable();
  }
  return new Parser(text).whole();
}
