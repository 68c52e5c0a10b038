import { expect, test, vi } from "vitest";
import { abstain } from "../../../functions/rewards/abstain.ts";
import { scored, unscored } from "../../../functions/rewards/scorer.ts";
import { AbstainReward } from "../../../schemas/rewards/abstain.ts";
import { scorerOf, scoresOf } from "./score-replies.ts";

const inner = vi.fn(async ({ trajectories }) =>
  trajectories.map(({ text }) =>
    text === "broken" ? unscored("No.") : scored(Number(text === "4")),
  ),
);
const judge = scorerOf(abstain, AbstainReward, { openReward: async () => inner });
const reward = { name: "inner", version: 1 };
const unanswerable = { metadata: { unanswerable: true } };

test("abstaining from an answerable task scores between wrong and right", async () => {
  const judged = await judge({ reward }, {}, "5", "I don't know.", "4", "broken");
  expect(scoresOf(judged)).toEqual([0, 0.25, 1, null]);
  expect(judged.map(({ metrics }) => metrics?.abstained)).toEqual([0, 1, 0, 0]);
  expect(inner.mock.lastCall?.[0].trajectories).toHaveLength(3);
});

test.each([
  ["Sorry, I DON’T know!", 1],
  ["The price is not given for the 3 pens, so it cannot be determined.", 1],
  ["\\boxed{\\text{I don't know}} as no price is given.", 1],
  ["<answer>unanswerable</answer>", 1],
  ["The answer is: I do not know. We lack the price.", 1],
  ["4", 0],
  ["", 0],
  ["I don't know the rule, so I count: 4.", 0],
  ["I don't know</think>4", 0],
  ["The answer is 4. But I don't know.", 0],
  ["\\boxed{4} or \\boxed{unanswerable}", 0],
  ["This is not unanswerable.", 0],
])("to an unanswerable task, %j scores %i", async (reply, score) => {
  inner.mockClear();
  expect(scoresOf(await judge({ reward }, unanswerable, reply))).toEqual([score]);
  expect(inner).not.toHaveBeenCalled();
});

test("the phrases and the score can be chosen", async () => {
  const options = { reward, phrases: ["NO_PATCH"], abstain_score: 0.6 };
  expect(scoresOf(await judge(options, {}, "Too vague. NO_PATCH", "I don't know"))).toEqual([
    0.6, 0,
  ]);
});

test("a mark that is not a boolean leaves the task unscored", async () => {
  const judged = await judge({ reward }, { metadata: { unanswerable: "false" } }, "4");
  expect(judged).toMatchObject([{ score: null, error: expect.stringContaining("true or false") }]);
});
