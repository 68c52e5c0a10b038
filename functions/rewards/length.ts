import type { LengthReward } from "../../schemas/rewards/length.ts";
import { oneByOne, type RewardKind, scored, unscored } from "./scorer.ts";

function codePointsIn(text: string): number {
  let count = 0;
  for (const _ of text) count++;
  return count;
}

/** Reasoning counts, because it costs as much as the rest. */
export const length: RewardKind<LengthReward> = {
  open: (_, { unit, min = 0, max = Infinity, margin }) =>
    oneByOne(({ text, tokens }) => {
      const count = unit === "characters" ? codePointsIn(text) : tokens?.count;
      if (count === undefined) {
        return unscored('The response came as text, without tokens. Use "unit": "characters".');
      }
      const metrics = { [unit]: count };
      const excess = Math.max(min - count, count - max);
      if (excess <= 0) return scored(1, null, metrics);
      const bound = count > max ? `at most ${max}` : `at least ${min}`;
      const feedback = `The reply has ${count} ${unit}, and should have ${bound}.`;
      return scored(Math.max(0, 1 - excess / margin), feedback, metrics);
    }),
};
