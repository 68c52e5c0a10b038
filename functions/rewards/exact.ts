import type { ExactReward } from "../../schemas/rewards/exact.ts";
import { oneByOne, type RewardKind, scored, unscored } from "./scorer.ts";

/** 1 if the reply is the task's answer, white space at either end aside. */
export const exact: RewardKind<ExactReward> = {
  open: () =>
    oneByOne(({ text }, { task: { answer } }) => {
      if (answer === null) return unscored('The task has no "answer" to compare the reply with.');
      return text.trim() === answer.trim() ? scored(1) : scored(0, "The reply is not the answer.");
    }),
};
