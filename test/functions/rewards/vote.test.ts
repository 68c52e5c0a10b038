import { expect, onTestFinished, test, vi } from "vitest";
import { vote } from "../../../functions/rewards/vote.ts";
import { VoteReward } from "../../../schemas/rewards/vote.ts";
import { scorerOf, scoresOf } from "./score-replies.ts";

const judge = scorerOf(vote, VoteReward);
const sampled = (text: string, surprise: number) => ({
  text,
  tokens: { count: 9, meanLogprob: -surprise },
});
const closeTo = (scores: number[]) => scores.map((score) => expect.closeTo(score, 4));

test("equal answers vote together, whatever the task's answer is", async () => {
  const judged = await judge({}, { answer: "3" }, "3", "\\boxed{\\frac12}", "It is 0.5.", "");
  expect(scoresOf(judged)).toEqual([0, 1, 1, 0]);
  expect(judged[1]).toMatchObject({
    feedback: "2 of 4 replies give this answer.",
    metrics: { vote_share: 0.5 },
  });
});

test.each([
  ["a tie is shared", {}, ["1", "2", "2", "1", "3"], [0.5, 0.5, 0.5, 0.5, 0]],
  ["no answer never wins", {}, ["I don't know.", "I don't know.", "", "", "4"], [0, 0, 0, 0, 1]],
  ["nobody answers", {}, ["", "<think>4"], [0, 0]],
  ["a hedge joins neither side", {}, ["1", "1", "2", "\\boxed{1} or \\boxed{2}"], [1, 1, 0, 0]],
  ["exact text", { compare: "exact" }, ["a</think>0.5", " 0.5", "1/2"], [1, 1, 0]],
  ["one reply is no vote", {}, ["1"], [null]],
  ["dare needs tokens", { method: "dare" }, ["1", "1"], [null, null]],
])("%s", async (_, options, replies, scores) => {
  expect(scoresOf(await judge(options, {}, ...replies))).toEqual(scores);
});

test("dare weighs votes by confidence, prunes, and adds a bonus for the rare", async () => {
  // Weights: 2/0.4 = 5, 1/0.25 = 4 and 1/4, which is under 5% of their sum.
  const replies = [
    sampled("1", 0.3),
    sampled("1", 0.5),
    sampled("2", 0.25),
    sampled("3", 4),
    sampled("", 0.1),
  ];
  const common = 5 / 9 + 0.1 * (1 / 3) * 0.6;
  const rare = 4 / 9 + 0.1 * (2 / 3) * 0.75;
  expect(scoresOf(await judge({ method: "dare" }, {}, ...replies))).toEqual(
    closeTo([common, common, rare, 0, 0]),
  );
});

test("dare always keeps the likeliest answer", async () => {
  const judged = await judge(
    { method: "dare", prune_below: 1 },
    {},
    sampled("1", 0),
    sampled("2", 1),
  );
  expect(scoresOf(judged)).toEqual([1, 0]);
});

test("other work may run between any two comparisons", async () => {
  let now = 0;
  vi.spyOn(Date, "now").mockImplementation(() => (now += 1000));
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => void vi.restoreAllMocks());
  await judge({}, {}, ..."12345678");
  expect(timers.mock.calls.length).toBeGreaterThanOrEqual((8 * 7) / 2);
});
