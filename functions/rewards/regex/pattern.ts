import { RE2JS } from "re2js";

export interface Pattern {
  test(text: string): boolean;
  /** Steps for each character of the text, at most. Infinite for a pattern that backtracks. */
  cost: number;
}

/** Of `cost` times the length of the text, where nothing can stop a match: about a second. */
export const MAX_STEPS_WITHOUT_THREAD = 20_000_000;

const RE2_FLAGS = { i: RE2JS.CASE_INSENSITIVE, m: RE2JS.MULTILINE, s: RE2JS.DOTALL };
/** RE2 would read some of these as other escapes. */
const BACKREFERENCE = /(?<!\\)(?:\\\\)*\\(?:[1-9]|k<)/;

function linear(source: string, flags: string): Pattern | null {
  if (BACKREFERENCE.test(source)) return null;
  const bits = [...flags].reduce((all, flag) => all | RE2_FLAGS[flag as "i" | "m" | "s"], 0);
  try {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(source), bits);
    return { test: (text) => compiled.test(text), cost: compiled.programSize() };
  } catch {
    return null;
  }
}

function backtracking(source: string, flags: string): Pattern {
  let compiled: RegExp;
  try {
    compiled = new RegExp(source, `${flags}u`);
  } catch {
    // Without the u flag, needless escapes such as \- are allowed.
    compiled = new RegExp(source, flags);
  }
  return { test: (text) => compiled.test(text), cost: Number.POSITIVE_INFINITY };
}

/** RE2 where it can, which is without lookaround and backreferences. Throws a SyntaxError. */
export function compilePattern(source: string, flags = ""): Pattern {
  return linear(source, flags) ?? backtracking(source, flags);
}
