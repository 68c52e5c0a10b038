import { type Scorer, scored, unscored } from "./scorer.ts";

/** 1 if the reply is the task's answer, white space at either end aside. */
export const exactScorer: Scorer = async ({ task: { answer }, trajectories }) =>
  trajectories.map(({ text }) => {
    if (answer === null) return unscored('The task has no "answer" to compare the reply with.');
    // Recipes may show feedback to the policy, so it does not give the answer away.
    return text.trim() === answer.trim() ? scored(1) : scored(0, "The reply is not the answer.");
  });
