// Finds what a reply gives as its final answer. It never sees the expected one.
import type { MathReward } from "../../../schemas/rewards/math.ts";
import { withoutReasoning } from "../reply.ts";
import { closingBraceOf } from "./brackets.ts";
import { MAX_ANSWER_CHARACTERS } from "./budget.ts";
import {
  ALTERNATIVE,
  ANNOUNCEMENT,
  CORRECTION,
  DISOWNING_A_BOX,
  INFERENCE,
  LINE_MARK,
  REMARK,
  RETRACTION,
  ROUNDING,
  SELF_CORRECTION,
  SUPPOSITION,
} from "./cues.ts";
import { answersInSentence, answersInStatement } from "./prose.ts";
import { sentencesOf } from "./spans.ts";

const MAX_SEARCHED_CHARACTERS = 16_000;
const MAX_BOXES = 32;
const MAX_STATEMENTS = 4;
const MAX_CLOSING_SENTENCES = 4;
const MAX_OFFER_WORDS = 7;
const MAX_UNMARKED_WORDS = 4;

const BOX = /\\(?:boxed|fbox|framebox)(?![a-z]) ?/g;
const ANSWER_TAG = /<answer>((?:(?!<answer>).)*?)<\/answer>/gs;
/** GSM8K's calculator notes, a model's special tokens, and HTML emphasis. */
const CLUTTER = /<<[^<>\n]{0,200}>>|<\|\w{1,30}\|>|<\/?(?:b|i|em|strong|p)>/g;
const JSON_VALUE = /(?<=^")[^"]*|^[-\d.]+|^\[[^\]]*\]/;
/** After an answer and perhaps its unit: ", but it might be 15" */
const OFFER = new RegExp(
  `^( [a-z]+)??[\\s.,;(]*(?:(?:but|though|although|however|it|this),? )*((?:${ALTERNATIVE.source}).*)`,
  "i",
);
const NUMBER_THEN_OR = /\b(?:is|be|either) \$?(-?\d+)\$?,? or (?:\$|\\\( ?)?$/;
const LONE_NUMBER = /^\W{0,4}\d[\d.]{0,40}\W{0,4}$/;
/** Words that say nothing between two answers. */
const FILLER =
  /\\[a-z]+|\b(?:the|final|answer|is|and|also|option|guess|candidate|one|two|three|[a-z])\b|[^a-z]/gi;

interface Mark {
  start: number;
  end: number;
  answers: string[];
}

function lastMatches(text: string, pattern: RegExp, count: number): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  for (let found = pattern.exec(text); found; found = pattern.exec(text)) matches.push(found);
  return matches.slice(-count);
}

function boxesIn(text: string): Mark[] {
  const boxes: Mark[] = [];
  for (const { 0: command, index: start } of lastMatches(text, BOX, MAX_BOXES)) {
    if (start < (boxes.at(-1)?.end ?? 0)) continue;
    const opening = start + command.length;
    const isBraced = text[opening] === "{";
    const bare = /^[^\s$]*/.exec(text.slice(opening, opening + 100))?.[0] ?? "";
    const closing = isBraced ? closingBraceOf(text, opening) : opening + bare.length - 1;
    // A box that was cut off still replaces those before it.
    if (closing === -1) return [...boxes, { start, end: text.length, answers: [] }];
    const content = isBraced ? text.slice(opening + 1, closing) : bare;
    const before = text.slice(Math.max(0, start - 30), start);
    const after = text.slice(closing + 1, closing + 30);
    const rival = /^\W*%/.test(after) ? [] : (NUMBER_THEN_OR.exec(before)?.slice(1) ?? []);
    const isDenied = DISOWNING_A_BOX.test(before) || RETRACTION.test(after);
    // An empty box repeats the prompt's instruction.
    if (content.trim() === "" || (isDenied && boxes.length > 0)) continue;
    boxes.push({ start, end: closing + 1, answers: isDenied ? [] : [...rival, content] });
  }
  return boxes;
}

/** "If order mattered, the answer would be 24" leaves the answer before it standing. */
function isHypothetical(mark: string, sinceAnswer: string): boolean {
  if (!/\bwould be/i.test(mark) || SELF_CORRECTION.test(sinceAnswer)) return false;
  return SUPPOSITION.test(sinceAnswer.split(/[.!?]\s|\n/).at(-1) ?? "");
}

function statementsIn(text: string, followsBox = false): Mark[] {
  const found = [ANNOUNCEMENT, LINE_MARK].flatMap((mark) =>
    lastMatches(text, mark, MAX_STATEMENTS),
  );
  const marks: Mark[] = [];
  for (const { 0: mark, index } of found.sort((a, b) => a.index - b.index).slice(-MAX_STATEMENTS)) {
    const answered = marks.at(-1)?.end ?? (followsBox ? 0 : null);
    if (answered !== null && isHypothetical(mark, text.slice(answered, index))) continue;
    const after = index + mark.length;
    const rest = text.slice(after, after + 2 * MAX_ANSWER_CHARACTERS);
    const [sentence] = sentencesOf(rest.replace(/^\*\*(?=\s|:)/, "").replace(/^[\s:]+/, ""));
    if (sentence === undefined || REMARK.test(sentence)) continue;
    const statement = mark.includes('"') ? (JSON_VALUE.exec(sentence)?.[0] ?? "") : sentence;
    const end = after + rest.indexOf(sentence) + sentence.length;
    marks.push({ start: index, end, answers: answersInStatement(statement) });
  }
  return marks;
}

/** Whether a later answer stands beside an earlier one, rather than correcting or following it. */
function standsBeside(between: string): boolean {
  const sentences = between.split(/[.!?]\s|\n/).filter((one) => /[a-z]{2}/i.test(one));
  if (ALTERNATIVE.test(sentences.at(-1)?.slice(-80) ?? "")) return true;
  if (CORRECTION.test(between) || INFERENCE.test(between)) return false;
  const isSameSentence = !/[.!?][\s$]|\n/.test(between) && between.length < 60;
  return isSameSentence || (between.length < 60 && between.replace(FILLER, "") === "");
}

/** The last mark's answers, with those that are offered beside them, before or after. */
function finalAnswers(text: string, marks: Mark[]): string[] {
  const last = marks.at(-1);
  if (last === undefined || last.answers.length === 0) return [];
  const answers = [...last.answers];
  let next = last;
  for (const mark of marks.toReversed().slice(1)) {
    if (!standsBeside(text.slice(mark.end, next.start))) break;
    answers.unshift(...mark.answers);
    next = mark;
  }
  const after = text.slice(last.end, last.end + 200).replace(/^(?:\s?(?:\$+|\\[)\]]|\*\*))+/, "");
  const [, unit = "", offer] = OFFER.exec(after) ?? [];
  if (offer === undefined) return answers;
  const [alternative = ""] = sentencesOf(offer);
  // "Or, by symmetry, …" begins another derivation, and "or about 0.33" only rounds.
  const isOffer = alternative.split(" ").length <= MAX_OFFER_WORDS && !ROUNDING.test(alternative);
  const others = isOffer ? answersInSentence(alternative) : null;
  return others ? [...answers.with(-1, `${answers.at(-1)}${unit}`), ...others] : answers;
}

function unmarkedAnswers(text: string): string[] {
  const sentences = [...sentencesOf(text.slice(-2 * MAX_ANSWER_CHARACTERS))].reverse();
  for (const [index, sentence] of sentences.slice(0, MAX_CLOSING_SENTENCES).entries()) {
    const answers = answersInSentence(sentence);
    if (answers === null) continue;
    const previous = sentences[index + 1] ?? "";
    const isListed = LONE_NUMBER.test(previous) && LONE_NUMBER.test(sentence);
    const isBeside = isListed || sentence.search(ALTERNATIVE) === 0;
    return [...((isBeside && answersInSentence(previous)) || []), ...answers];
  }
  const words = sentences[0]?.replace(/^.*? (?:is|are|will be) /, "") ?? "";
  const isAnswer = words.split(" ").length <= MAX_UNMARKED_WORDS && !/\bI\b.|n['’]t\b/.test(words);
  return isAnswer ? answersInStatement(words) : [];
}

/** A box stands, unless a later statement corrects it or contradicts it. */
function boxedAnswers(text: string, boxes: Mark[]): string[] {
  const after = text.slice(boxes.at(-1)?.end);
  const statements = statementsIn(after, true);
  const last = statements.at(-1);
  if (last === undefined) return finalAnswers(text, boxes);
  if (CORRECTION.test(after.slice(0, last.start))) return finalAnswers(after, statements);
  const isRival =
    /\d/.test(last.answers.join()) && !ROUNDING.test(after.slice(last.start, last.end));
  return [...finalAnswers(text, boxes), ...(isRival ? last.answers : [])];
}

/** More than one if the reply lists several, which may be a hedge or the parts of one answer. */
export function extractAnswers(reply: string, extract: MathReward["extract"]): string[] {
  const text = withoutReasoning(reply)
    .trimEnd()
    .slice(-MAX_SEARCHED_CHARACTERS)
    .replace(CLUTTER, "")
    .replace(/\s{2,}|[^\S \n]/g, (space) => (space.includes("\n") ? "\n" : " "));
  const tags = extract === "boxed" ? [] : lastMatches(text, ANSWER_TAG, MAX_STATEMENTS);
  if (tags.length > 0) {
    const marks = tags.map(({ 0: whole, 1: content = "", index: start }) => {
      const isPhrase = [...sentencesOf(content)].length === 1 && !/answer|box/i.test(content);
      const answers = isPhrase
        ? answersInStatement(content.trim())
        : extractAnswers(content, "auto");
      return { start, end: start + whole.length, answers };
    });
    return finalAnswers(text, marks);
  }
  const boxes = boxesIn(text);
  if (extract === "boxed") return finalAnswers(text, boxes);
  if (boxes.length > 0) return boxedAnswers(text, boxes);
  const statements = statementsIn(text);
  if (statements.length > 0) return finalAnswers(text, statements);
  return extract === "marked" ? [] : unmarkedAnswers(text);
}
