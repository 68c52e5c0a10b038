// Finds the answer in a sentence.
import { isBalanced } from "./brackets.ts";
import { MATH_WORDS } from "./expression.ts";

/** As in Pandoc, "$5 and $6" holds no formula. */
const FORMULA =
  /\$\$[^$]{1,2000}\$\$|\\\[(?:(?!(?<!\\)\\\[).)+?\\\]|\\\((?:(?!\\\().)+?\\\)|(?<!\\)\$(?:(?:\\\$|[^$\n]){0,1999}[^$\s\\(*]| [^$\n]{1,2000} )\$(?!\d)/;
const SENTENCE_END = new RegExp(
  `${FORMULA.source}|(\\n|(?<!\\.\\.|\\b[A-J]|\\bsq|\\b[ap]\\.m)[.!?。]\\**(?=\\s|$))`,
  "gs",
);
const TOKEN = new RegExp(`(?:${FORMULA.source}|\\\\[a-z]+\\{[^{}]{0,100}\\}|\\S)+`, "gs");
const MATH_WORD = new RegExp(`^\\(?(?:${MATH_WORDS.join("|")})(?![a-z])`);
const MATH_SYMBOL = /[\d\\$=<>≤≥≠≈±∞∅π√∪∈ℝ^½-¾¼⅐-⅞²³]|^[-−+*/×·÷(){}[\]]+$|^\W*\w[-+*/]\w\W*$/;
const OPERATOR = /[-−+*/×·÷=<>≤≥≠≈∈^([{]/;

/** Words that offer what follows beside what came before. */
export const ALTERNATIVE =
  /\b(?:or|maybe|perhaps|possibly|alternatively|otherwise|(?:could|might|may|can) (?:also |equally |well )*be|(?:another|other) possib\w+)\b/i;
const NEGATION = /(?:(?:\b(?:not|never|cannot)|n['’]t)(?: \w+)?(?: to)?|\b(?:than|neither|nor))$/i;
/** Words that give what follows as a rounding of what came before. */
export const ROUNDING = /\b(?:about|around|approx\w*|roughly|nearly)\b/i;
const REASON =
  /,? (?:because|since|which|where|as|when|given|so|i\.e|e\.g)\b|, (?:not|and (?:not|this|that)|but not)\b|,? \(?or (?:about|around|approx|roughly)| rather than| instead of| \((?=[a-z]{2,}[ ,.][^)]*\))(?!or\b)|(?<=\d) \([\d.$]+ ?[-+*/×][^()]*\)$/i;
const SPELLED_OPERATOR = /(?<=\d) (plus|minus|times|out of|divided by) (?=\d)/g;
const SYMBOLS: Record<string, string> = { plus: "+", minus: "-", times: "*" };
const JOINER = /^(?:,|and|to|through|either|also)?$/i;

/** Without their final stops. A formula is never split. */
export function* sentencesOf(text: string): Generator<string> {
  const unlessEmpty = (sentence: string): string[] =>
    /[^\s*_#:>`-]/.test(sentence) ? [sentence.trim()] : [];
  let start = 0;
  for (const { 0: found, 1: stop, index } of text.matchAll(SENTENCE_END)) {
    const endsInFormula = stop === undefined && /\.\s?(?:\$+|\\[)\]])$/.test(found);
    if (stop === undefined && !endsInFormula) continue;
    const kept = stop === undefined ? found : stop.replace(/^[^*]/, "");
    yield* unlessEmpty(text.slice(start, index) + kept);
    start = index + found.length;
  }
  yield* unlessEmpty(text.slice(start));
}

/** A stretch of mathematics, and the words on both sides up to the next one. */
interface Span {
  before: string;
  math: string;
  after: string;
}

function spansOf(sentence: string): Span[] {
  const tokens =
    sentence
      .replace(/^(?:[-*>#]+|\d+[.)]) (?=\D)/, "")
      .replace(SPELLED_OPERATOR, (_, word) => SYMBOLS[word] ?? "/")
      .match(TOKEN) ?? [];
  const bare = tokens.map((token) => token.replace(/^\*\*|\*\*(?=\W*$)/g, ""));
  const isMath = (token: string, index: number): boolean => {
    if (MATH_SYMBOL.test(token) || MATH_WORD.test(token)) return true;
    const [previous = "", next = ""] = [bare[index - 1], bare[index + 1]];
    const isOperand = OPERATOR.test(previous.slice(-1)) || /^[-−+*/×·÷=<>≤≥≠≈∈^]/.test(next);
    const isInside = MATH_WORD.test(previous) || (token === "U" && /[)\]]$/.test(previous));
    return (
      /^[([]?\p{L}{1,2}(?:\(\w\))?[)\],]*$/u.test(token) &&
      !/^(?:is|of|to|or|be|by|at)$/.test(token) &&
      (isOperand || isInside)
    );
  };
  const spans: Span[] = [];
  let words: string[] = [];
  for (const [index, token] of bare.entries()) {
    const last = spans.at(-1);
    if (!isMath(token, index)) {
      words.push(token);
      if (last) last.after = words.join(" ");
    } else if (last && words.length === 0) last.math += ` ${token}`;
    else {
      spans.push({ before: words.join(" "), math: token, after: "" });
      words = [];
    }
  }
  return spans.filter(({ math }) => /[\p{L}\p{N}∞∅]/u.test(math));
}

function isJoinedToPrevious({ before }: Span, previous: Span): boolean {
  if (ALTERNATIVE.test(before) || JOINER.test(before)) return true;
  const [unit] = /^\p{L}+(?=,$|,? and$)/u.exec(before) ?? [];
  return unit !== undefined && previous.after.startsWith(unit) && before.endsWith("and");
}

/** The span with the words that belong to it: its unit, or whatever changes its value. */
function phraseOf({ math, after }: Span): string {
  // In "9 eggs * $2 = $18" the result is what counts.
  const result = /^(?:[^\p{L}]|\sx\s)*\d[^\p{L}]*=([^=]+)$|^=([^=]+)$/u.exec(math);
  const aligned = /&\s?=([^=&]+?)\s?\\end\{[a-z*]+\}\W*$/.exec(math);
  let phrase = (aligned?.[1] ?? result?.[1] ?? result?.[2] ?? math).replace(/[,:;]$/, "");
  if (!isBalanced(phrase)) phrase = phrase.replace(/^\(|\)$/, "");
  if (/[,:;]$/.test(math)) return phrase;
  const unit =
    /^(?:or (?:more|less|fewer|so)\b|(?:(?:hundred|thousand|\w+illion|square|sq\.?|cubic|degrees) )?[\p{L}°%/.]+(?: (?:per \p{L}+|squared|cubed))?)/u;
  const [words = ""] = unit.exec(after) ?? [];
  const isGrammar =
    /^(?:[aI]|an|and|or|is|are|was|in|to|of|for|as|at|on|so|the|if|by|but|more|most)$/.test(words);
  return isGrammar ? phrase : `${phrase} ${words}`.trim();
}

/** The span at `index`, with all that are listed beside it. None if it is denied. */
function answersAround(spans: Span[], index: number): string[] {
  const isJoined = (at: number): boolean => {
    const [previous, span] = [spans[at - 1], spans[at]];
    return previous !== undefined && span !== undefined && isJoinedToPrevious(span, previous);
  };
  let [first, last] = [index, index];
  while (isJoined(first)) first--;
  while (isJoined(last + 1)) last++;
  if (NEGATION.test(spans[first]?.before ?? "")) return [];
  return spans.slice(first, last + 1).map(phraseOf);
}

function withoutReason(sentence: string): string {
  if (!REASON.test(sentence)) return sentence;
  const masked = sentence.replace(new RegExp(FORMULA, "gs"), (formula) =>
    "$".repeat(formula.length),
  );
  const start = masked.search(REASON);
  const reason = masked.slice(start);
  const hasAnswerFirst = start > 0 && (!ALTERNATIVE.test(reason) || ROUNDING.test(reason));
  return hasAnswerFirst ? sentence.slice(0, start) : sentence;
}

/** What a closing sentence gives as its result: what is bold, or else its last mathematics. */
export function answersInSentence(sentence: string): string[] | null {
  const claim = withoutReason(sentence);
  const isClaim = claim !== sentence && !/^,? (?:so|which)\b/.test(sentence.slice(claim.length));
  const claimed = isClaim ? spansOf(claim) : [];
  const spans = claimed.length > 0 ? claimed : spansOf(sentence);
  const bold = [...sentence.matchAll(/(?<![\w)])\*\*([^*]+)\*\*(?!:)/g)].map(
    ([, text = ""]) => text,
  );
  const emphasized = bold.findLast((text) => !text.endsWith(":"));
  if (emphasized !== undefined) {
    const inner = spansOf(emphasized).at(-1);
    if (inner === undefined) return ALTERNATIVE.test(sentence) ? [sentence] : [emphasized];
    const index = spans.findLastIndex(({ math }) => math.includes(inner.math));
    if (index !== -1) return answersAround(spans, index);
  }
  return spans.length === 0 ? null : answersAround(spans, spans.length - 1);
}

/** The answers in what follows "the answer is". */
export function answersInStatement(statement: string): string[] {
  const claim = withoutReason(statement).replace(
    /^\**(yes|no|true|false)\b\**[,:] (?!or|no\b|yes).*/i,
    "$1",
  );
  if (/^\W*(?:not\b|(?:at (?:least|most)|over|under|above|below) \W*\d)/i.test(claim)) return [];
  const isChoice =
    /^[\s*]*(?:(?:[Oo]ption|[Cc]hoice) )?\**(?:\([A-Ja-j]\)|[A-J](?:[).:]| \())/.test(claim);
  const spans = spansOf(claim);
  if (isChoice || spans.length === 0) return [claim];
  const opening = spans[0]?.before ?? "";
  if (/^(?:negative|minus|all real numbers except)$/i.test(opening)) return [claim];
  return opening === "" ? answersAround(spans, 0) : (answersInSentence(claim) ?? []);
}
