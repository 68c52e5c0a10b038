import type { MathReward } from "../../../schemas/rewards/math.ts";
import { isTruncated } from "../../../schemas/sampling.ts";
import type { Candidate } from "../scorer.ts";
import type { Answer } from "./answer.ts";
import { isBalanced } from "./brackets.ts";
import { Budget, MAX_ANSWER_CHARACTERS } from "./budget.ts";
import { mayBeEqual } from "./equal.ts";
import { extractAnswers } from "./extract.ts";
import { INTEGER, normalize } from "./normalize.ts";
import { readAnswer } from "./read.ts";
import { integerOf } from "./scalar.ts";

const MAX_EXPECTED_WORDS = 15;
const MAX_COMPARED_ANSWERS = 12;

export type Reply = Pick<Candidate, "text" | "finish_reason">;

interface FinalAnswer {
  written: string;
  readings: Answer[];
  /** How many different things the reply lists. */
  count: number;
}

/** Null if the reply gives none. */
export function answerOf(reply: Reply, extract: MathReward["extract"]): FinalAnswer | null {
  // The last number of a reply that was cut off is a step of its working, not its answer.
  const needsMark = extract === "auto" && isTruncated(reply.finish_reason);
  const answers = [...new Set(extractAnswers(reply.text, needsMark ? "marked" : extract))];
  const all = answers.join(", ");
  const budget = new Budget();
  if (all.length > MAX_ANSWER_CHARACTERS || answers.length > MAX_COMPARED_ANSWERS) {
    return { written: all, readings: readAnswer(all, budget), count: answers.length };
  }
  const distinct: FinalAnswer[] = [];
  for (const written of answers) {
    const readings = readAnswer(written, budget);
    const isRepeat = distinct.some((earlier) => isSameAnswer(earlier.readings, readings, budget));
    if (readings.length > 0 && !isRepeat) distinct.push({ written, readings, count: 1 });
  }
  if (distinct.length <= 1) return distinct[0] ?? null;
  const written = distinct.map((answer) => answer.written).join(", ");
  return { written, readings: readAnswer(written, budget), count: distinct.length };
}

/** For two answers of which neither is the expected one. */
export function isSameAnswer(a: Answer[], b: Answer[], budget = new Budget()): boolean {
  return mayBeEqual(a, b, 0, budget) || mayBeEqual(b, a, 0, budget);
}

/** The readings of a task's answer, which may be a worked solution; or why it cannot be used. */
export function readExpected(answer: string): Answer[] | string {
  if (answer.length <= MAX_ANSWER_CHARACTERS && INTEGER.test(answer)) return [integerOf(answer)];
  const isSolution = /\\boxed|####|<answer>|\banswer(?: is|:)|^A:/im.test(answer);
  const written = isSolution ? extractAnswers(answer, "marked").join(", ") : answer;
  if (written.length > MAX_ANSWER_CHARACTERS) return `is over ${MAX_ANSWER_CHARACTERS} characters`;
  const text = normalize(written);
  if (!/[\p{L}\p{N}∞∅{]/u.test(text)) return "is empty";
  if (!isBalanced(text.replace(/^[A-J]\)/, ""))) return "has a bracket without its partner";
  if ((text.match(/(?:^|\s)(?!frac|sqrt)\p{L}{3,}(?=\s)/gu)?.length ?? 0) > MAX_EXPECTED_WORDS) {
    return "is prose that marks no final answer";
  }
  if (/^(?:nan|null)$|(?:\/\s?0|frac\s?\{[^{}]*\}\{0\})$/i.test(text)) return "has no value";
  return readAnswer(written, new Budget());
}
