import type { ExactReward } from "../../schemas/rewards/exact.ts";
import { withoutReasoning } from "./reply.ts";
import { oneByOne, type RewardKind, scored, unscored } from "./scorer.ts";

/** Without its sign, point or slash, a number would be another number. */
const PUNCTUATION_OUTSIDE_NUMBERS = /(?!(?<=\d)[.,:/]\d|-\.?\d|(?<!\p{L})\.\d)\p{P}/gu;

function comparable(written: string, spec: ExactReward): string {
  let text = spec.ignore_case ? written.toLowerCase() : written;
  if (spec.ignore_punctuation) text = text.replace(PUNCTUATION_OUTSIDE_NUMBERS, "");
  return spec.ignore_whitespace ? text.replace(/\s+/g, "") : text.trim();
}

/** 1 if the reply is the task's answer, white space at either end aside. */
export const exact: RewardKind<ExactReward> = {
  open: (_, spec) =>
    oneByOne(({ text }, { task: { answer } }) => {
      if (answer === null) return unscored('The task has no "answer" to compare the reply with.');
      const expected = comparable(answer, spec);
      if (expected === "" && answer.trim() !== "") {
        return unscored('The task\'s "answer" is all punctuation, which this reward ignores.');
      }
      const given = comparable(spec.ignore_reasoning ? withoutReasoning(text) : text, spec);
      return given === expected ? scored(1) : scored(0, "The reply is not the answer.");
    }),
};
