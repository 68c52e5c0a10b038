import { describe, expect, test } from "vitest";
import { contains } from "../../../functions/rewards/contains.ts";
import { exact } from "../../../functions/rewards/exact.ts";
import { format } from "../../../functions/rewards/format.ts";
import { length } from "../../../functions/rewards/length.ts";
import { ContainsReward } from "../../../schemas/rewards/contains.ts";
import { ExactReward } from "../../../schemas/rewards/exact.ts";
import { FormatReward } from "../../../schemas/rewards/format.ts";
import { LengthReward } from "../../../schemas/rewards/length.ts";
import { scorerOf, scoresOf } from "./score-replies.ts";

describe("exact", () => {
  const judge = scorerOf(exact, ExactReward);

  test.each([
    ["ignore_case", "new york"],
    ["ignore_whitespace", "New\n  York"],
    ["ignore_punctuation", "“New York.”"],
    ["ignore_reasoning", "Boston?</think>New York"],
  ])("only %s accepts %j", async (option, reply) => {
    const task = { answer: "New York" };
    expect(scoresOf(await judge({}, task, reply, " New York\n"))).toEqual([0, 1]);
    expect(scoresOf(await judge({ [option]: true }, task, reply, "York"))).toEqual([1, 0]);
  });

  test("the punctuation of a number is kept, and an answer of nothing else is unscored", async () => {
    const options = { ignore_punctuation: true };
    const judged = await judge(options, { answer: "15" }, "15.", "1.5", "-15", "1/5", ".15");
    expect(scoresOf(judged)).toEqual([1, 0, 0, 0, 0]);
    expect(scoresOf(await judge(options, { answer: "?" }, "!"))).toEqual([null]);
  });
});

describe("contains", () => {
  const judge = scorerOf(contains, ContainsReward);

  test.each([
    [{}, "12", "It is 12.", 1],
    [{}, "12", "112, 12.5, 3.12, -12, 12,000 and then 12th", 0],
    [{}, "12", "112, then 12", 1],
    [{ whole_words: false }, "12", "112", 1],
    [{}, "café", "cafés", 0],
    [{}, "北京", "首都是北京市", 1],
    [{}, "a.c", "abc", 0],
    [{}, "Paris", "paris", 0],
    [{ ignore_case: true }, "Paris", "PARIS!", 1],
    [{}, "Paris", "Paris?</think>Rome", 0],
    [{}, " ", "a b", null],
    [{ values: ["a", "b"] }, null, "b a", 1],
    [{ values: ["a", "b"], match: "any" }, null, "b", 1],
    [{ values: ["a", "b"], match: "any" }, null, "c", 0],
    [{ values: ["a", "b"], match: "none" }, null, "c", 1],
  ])("%j looks for %j in %j", async (options, answer, reply, score) => {
    expect(scoresOf(await judge(options, { answer }, reply))).toEqual([score]);
  });

  test("feedback names what is forbidden, and not what is wanted", async () => {
    const values = ["red", "blue"];
    expect(await judge({ values }, {}, "red")).toMatchObject([
      { score: 0, feedback: "The reply contains only 1 of the 2 expected texts." },
    ]);
    expect(await judge({ values, match: "none" }, {}, "blue")).toMatchObject([
      { score: 0, feedback: 'The reply must not contain "blue".' },
    ]);
  });
});

describe("length", () => {
  const judge = scorerOf(length, LengthReward);
  const ofTokens = (count: number) => ({ text: "", tokens: { count, meanLogprob: 0 } });

  test("the score falls through the margin on both sides", async () => {
    const replies = [5, 9, 10, 20, 22, 24, 99].map(ofTokens);
    const judged = await judge({ min: 10, max: 20, margin: 4 }, {}, ...replies);
    expect(scoresOf(judged)).toEqual([0, 0.75, 1, 1, 0.5, 0, 0]);
    expect(judged[4]).toMatchObject({
      feedback: "The reply has 22 tokens, and should have at most 20.",
      metrics: { tokens: 22 },
    });
  });

  test("characters are code points, and text alone has no tokens", async () => {
    expect(scoresOf(await judge({ unit: "characters", max: 2 }, {}, "😀😀", "abc"))).toEqual([
      1, 0,
    ]);
    expect(scoresOf(await judge({ max: 2 }, {}, "a"))).toEqual([null]);
  });
});

describe("format", () => {
  const judge = scorerOf(format, FormatReward);
  const tags = { tags: ["think", "answer"] };
  const sections = { sections: ["## Plan", "Result:"] };

  test.each([
    [tags, "<think>a</think>\n<answer>1</answer>", null],
    [tags, "a</think><answer>1</answer>", null],
    [tags, "<think>I must use <answer>.</think><answer>1</answer> Done.", null],
    [{ tags: ["answer"], only_tags: true }, "<think>a</think> <answer>1</answer>\n", null],
    [{ ...tags, only_tags: true }, "<think>a</think>So <answer>1</answer>", "text outside"],
    [{ ...tags, only_tags: true }, "Hm <think>a</think><answer>1</answer>", "text outside"],
    [tags, "<answer>1</answer>", "no <think>…</think>"],
    [tags, "<think>a <answer>1</answer></think>", "no <answer>…</answer>"],
    [tags, "<think>a</think><answer>1", "no <answer>…</answer>"],
    [tags, "<think> </think><answer>1</answer>", "<think> is empty"],
    [tags, "a</think>b</think><answer>1</answer>", "repeats <think>"],
    [tags, "a</think><answer>1</answer><answer>2</answer>", "repeats <answer>"],
    [{ tags: ["a", "b"] }, "<b>1</b><a>1</a>", "<b> must come after </a>"],
    [sections, "## Plan\nAdd.\n Result: 3", null],
    [sections, "Result: 3\n## Plan", 'No line after "## Plan" starts with "Result:"'],
    [{ boxed: true }, "\\boxed{1}</think>\\boxed{\\frac{1}{2}}", null],
    [{ boxed: true }, "\\boxed{1} or \\boxed{2}", "has 2"],
    [{ boxed: true }, "\\boxed{\\frac{1}{2}", "not closed"],
    [{ boxed: true }, "\\boxed{ }", "empty"],
    [{ code_block: true }, "~~~\nx\n~~~", null],
    [{ code_block: "python" }, "```sh\nls\n```\n```Python\r\nx = 1\r\n```\r\n", null],
    [{ code_block: "python" }, "```sh\nls\n```", "```python"],
    [{ code_block: true }, "```python\nx = 1", "no code"],
    [{ code_block: true }, "```\n\n```", "no code"],
  ])("%j of %j", async (options, reply, fault) => {
    const expected = fault ? { score: 0, feedback: expect.stringContaining(fault) } : { score: 1 };
    expect(await judge(options, {}, reply)).toMatchObject([expected]);
  });
});

test.each(["~", "`", " "])("format reads a megabyte of %j", async (piece) => {
  const reply = `${piece.repeat(2 ** 20)}x\``;
  const judged = await scorerOf(format, FormatReward)({ code_block: true }, {}, reply);
  expect(scoresOf(judged)).toEqual([0]);
});
