import type { ContainsReward } from "../../schemas/rewards/contains.ts";
import { withoutReasoning } from "./reply.ts";
import { type Judgement, oneByOne, type RewardKind, scored, unscored } from "./scorer.ts";

/** Of a script that puts spaces between its words. */
const LETTER = "(?![\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}])[\\p{L}\\p{N}\\p{M}]";
const INSIDE_WORD = new RegExp(
  `(?<=${LETTER})(?=${LETTER})|(?<=\\d)(?=[.,]\\d)|(?<=\\d[.,]|(?<![\\p{L}\\p{N}])[-−.])(?=\\d)`,
  "uy",
);

function isInsideWord(text: string, index: number): boolean {
  INSIDE_WORD.lastIndex = index;
  return INSIDE_WORD.test(text);
}

function holds(text: string, value: string, wholeWords: boolean): boolean {
  if (!wholeWords) return text.includes(value);
  let start = text.indexOf(value);
  while (start !== -1 && (isInsideWord(text, start) || isInsideWord(text, start + value.length))) {
    start = text.indexOf(value, start + 1);
  }
  return start !== -1;
}

/** The feedback names only what is forbidden, because what is wanted may be the answer. */
function judge(reply: string, values: string[], spec: ContainsReward): Judgement {
  const fold = (text: string): string => (spec.ignore_case ? text.toLowerCase() : text);
  const text = fold(withoutReasoning(reply));
  const found = values.filter((value) => holds(text, fold(value), spec.whole_words));
  if (spec.match === "none") {
    return found.length === 0 ? scored(1) : scored(0, `The reply must not contain "${found[0]}".`);
  }
  if (found.length >= (spec.match === "all" ? values.length : 1)) return scored(1);
  if (found.length === 0) return scored(0, "The reply does not contain what is expected.");
  return scored(
    0,
    `The reply contains only ${found.length} of the ${values.length} expected texts.`,
  );
}

export const contains: RewardKind<ContainsReward> = {
  open: (_, spec) =>
    oneByOne(({ text }, { task }) => {
      if (spec.values) return judge(text, spec.values, spec);
      const answer = task.answer?.trim();
      if (answer) return judge(text, [answer], spec);
      return unscored('The task has no "answer" to look for, and the reward has no "values".');
    }),
};
