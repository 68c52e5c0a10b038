// Finds the answer in one sentence.
import { isBalanced } from "./brackets.ts";
import {
  ALTERNATIVE,
  CIRCUMSTANCE,
  DISOWNING,
  EXPLANATION,
  JOINER,
  LEAD_IN,
  ROUNDING,
} from "./cues.ts";
import { type Span, spansOf, withFormulasMasked } from "./spans.ts";

/** The words after a number that belong to it: its unit, or whatever changes its value. */
const QUALIFIER =
  /^(?:or (?:more|less|fewer|so)\b|and a half|(?:(?:hundred|thousand|\w+illion|square|sq\.?|cubic|degrees) )?[\p{L}°%/.]+(?: (?:per \p{L}+|squared|cubed))?)/u;
const GRAMMAR = /^(?:[aI]|an|and|or|is|are|was|in|to|of|for|as|at|on|so|the|if|by|but|more|most)$/;
const BOLD = /(?<![\w)])\*\*([^*]*[^*:])\*\*(?!:)/g;
const OPENS_WITH_CHOICE =
  /^[\s*]*(?:(?:[Oo]ption|[Cc]hoice) )?\**(?:\([A-Ja-j]\)|[A-J](?:[).:]| \())/;
const NAMED_CHOICE = /\b(?:[Oo]ption|[Cc]hoice) \**\(?([A-J])\b/g;
/** "Yes, it is prime" and "D, 12 apples" */
const VERDICT_THEN_REMARK =
  /^\**([Yy]es|[Nn]o|[Tt]rue|[Ff]alse|[A-J])\**[,:] (?!or\b|and [A-J]|no\b|yes|[A-J]\b).*/;
const CARRIES_ON = /\b(?:so|is|are|and|then|thus|which|gives|leaving|rounds?)\b/;
const NOT_THIS_BUT = /^not \S+(?:,? but|, it is|, it's) /;
const EVASION = /^\W*(?:not\b|(?:at (?:least|most)|over|under|above|below) \W*\d)/i;

/** Also in "14 apples and 15 apples". */
function isJoinedToPrevious({ before, after }: Span): boolean {
  const [unit] = /^\p{L}+(?=,$|,? and$)/u.exec(before) ?? [];
  return JOINER.test(before) || (unit !== undefined && after.startsWith(unit));
}

/** In "9 eggs * $2 = $18", and at the end of aligned steps, the result is what counts. */
function resultOf(math: string): string {
  const equals = math.lastIndexOf("=");
  if (equals === -1) return math;
  const [working, result] = [math.slice(0, equals), math.slice(equals + 1)];
  if (/&\s?$/.test(working) && !/\\begin\{cases/.test(working))
    return result.replace(/\\end\{.*/s, "");
  // Single letters are variables, which make it an equation. Words are units.
  const hasVariables =
    /[<>!]|(?<![\p{L}\\])\p{L}(?!\p{L})|\\(?!frac|dfrac|times|cdot|div|sqrt)[a-z]|(?<!\p{L})[a-cx-z]{2}\b/u.test(
      working.replace(/\d ?x ?\d/g, ""),
    );
  const isStep = /^\W*[*/×÷]\s|=.*\d/.test(working) && /^[\s$\d.,%]+$/.test(result);
  return !hasVariables || isStep ? result : math;
}

function phraseOf({ before, math, after }: Span): string {
  let phrase = resultOf(math).replace(/(?<!\\)[,:;]$/, "");
  if (!isBalanced(phrase)) phrase = phrase.replace(/^\(|\)$/, "");
  if (/\b(?:negative|minus)$/i.test(before)) phrase = `-${phrase}`;
  const [words = ""] = QUALIFIER.exec(after) ?? [];
  if (/[,:;]$/.test(math) || GRAMMAR.test(words)) return phrase;
  return /^\p{L}{3}/u.test(words) ? `${phrase} \\text{${words}}` : `${phrase} ${words}`.trim();
}

/** "She makes $18 by selling 9 eggs" concludes 18, but "she buys 9 eggs for $18" does too. */
function beforeCircumstances(spans: Span[]): number {
  const isCircumstance = ({ before, math, after }: Span): boolean =>
    CIRCUMSTANCE.test(before) &&
    /^\d+(?:[.,]\d+)*$/.test(math) &&
    /^(?!dollars|cents)\p{L}/u.test(after);
  const index = spans.findLastIndex((span, at) => at === 0 || !isCircumstance(span));
  return LEAD_IN.test(spans[index]?.before ?? "") ? spans.length - 1 : index;
}

/** "So he has 5 + 9 = 14 games after 3 years" concludes 14. */
function conclusionIn(spans: Span[]): number {
  const computed = spans.findLastIndex(({ math }) => /^(?:\D*\d.*)?=\s?\$?\d/.test(math));
  const isCarriedOn = spans.slice(computed + 1).some(({ before }) => CARRIES_ON.test(before));
  return computed === -1 || isCarriedOn ? beforeCircumstances(spans) : computed;
}

/** The span at `index`, with all that are listed beside it. None if it is denied. */
function answersAround(spans: Span[], index: number): string[] {
  const joined = spans.map((span, at) => at > 0 && isJoinedToPrevious(span));
  let [first, last] = [index, index];
  while (joined[first]) first--;
  while (joined[last + 1]) last++;
  const isDenied =
    DISOWNING.test(spans[first]?.before ?? "") ||
    /^is(?: not|n['’]t| wrong)/.test(spans[last]?.after ?? "");
  return isDenied ? [] : spans.slice(first, last + 1).map(phraseOf);
}

function withoutExplanation(sentence: string): string {
  const masked = withFormulasMasked(sentence);
  const start = masked.search(EXPLANATION);
  if (start <= 0) return sentence;
  const explanation = masked.slice(start);
  const offersAnother = ALTERNATIVE.test(explanation) && !ROUNDING.test(explanation);
  return offersAnother ? sentence : sentence.slice(0, start);
}

/** What a closing sentence gives as its result: what is bold, or else its last mathematics. */
export function answersInSentence(sentence: string): string[] | null {
  const claim = withoutExplanation(sentence);
  const goesOn = /^,? (?:so\b|which\b|(?:as|when)\b.*=)/.test(sentence.slice(claim.length));
  const claimed = goesOn ? [] : spansOf(claim);
  const spans = claimed.length > 0 ? claimed : spansOf(sentence);
  const lastBold = [...sentence.matchAll(BOLD)].at(-1);
  const bold = lastBold?.[1] ?? "";
  const boldMath = spansOf(bold).at(-1)?.math;
  if (boldMath !== undefined) {
    const index = spans.findLastIndex(({ math }) => math.includes(boldMath));
    if (index !== -1) return answersAround(spans, index);
  } else if (bold !== "" && spansOf(claim.slice(lastBold?.index)).length === 0) {
    return ALTERNATIVE.test(sentence) ? [sentence] : [bold];
  }
  if (spans.length > 0) return answersAround(spans, conclusionIn(spans));
  const choices = [...claim.matchAll(NAMED_CHOICE)].map(([, letter = ""]) => letter);
  const isChosen = choices.length > 0 && !/\b(?:not|wrong|incorrect|or)\b/.test(claim);
  return isChosen ? choices : null;
}

/** The answers in what follows "the answer is". */
export function answersInStatement(statement: string): string[] {
  if (/^-?\d+(?:[.,]\d+)*$/.test(statement)) return [statement];
  const claim = withoutExplanation(statement.replace(NOT_THIS_BUT, "")).replace(
    VERDICT_THEN_REMARK,
    "$1",
  );
  if (EVASION.test(claim)) return [];
  const spans = spansOf(claim);
  const opening = spans[0]?.before;
  if (opening === undefined || /real numbers except$/i.test(opening)) return [claim];
  if (OPENS_WITH_CHOICE.test(claim)) return [claim];
  return opening === "" ? answersAround(spans, 0) : (answersInSentence(claim) ?? []);
}
