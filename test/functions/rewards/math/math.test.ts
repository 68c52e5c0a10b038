import fc from "fast-check";
import { expect, test } from "vitest";
import { math } from "../../../../functions/rewards/math/math.ts";
import { MathReward } from "../../../../schemas/rewards/math.ts";
import { scorerOf, scoresOf } from "../score-replies.ts";
import { OWN_CASES } from "./cases.ts";
import { COSTLY_REPLIES } from "./costly-replies.ts";

const judge = scorerOf(math, MathReward);
const scoreOf = async (answer: string, reply: string) =>
  (await judge({}, { answer }, reply))[0].score;
const boxed = (answer: string) => `\\boxed{${answer}}`;

test.each(OWN_CASES)("$gold is answered by $response: $correct", async (one) => {
  expect(await scoreOf(one.gold, one.response)).toBe(Number(one.correct));
});

test.each(Object.keys(COSTLY_REPLIES))("%s scores 0", async (name) => {
  expect(await scoreOf("81", COSTLY_REPLIES[name])).toBe(0);
});

test("other work runs between the replies of a costly rollout", async () => {
  await scoreOf("81", "81");
  const order: string[] = [];
  setTimeout(() => order.push("other"));
  await judge({}, { answer: "81" }, ...Array(40).fill(COSTLY_REPLIES["large roots"]));
  expect([...order, "rollout"]).toEqual(["other", "rollout"]);
});

test("an answer is found at the end of a megabyte, and a long one is still compared", async () => {
  expect(await scoreOf("81", `${"Let me think. ".repeat(80_000)}${boxed("3^4")}`)).toBe(1);
  const numbers = Array.from({ length: 100 }, (_, index) => index * 7);
  expect(await scoreOf(numbers.join(", "), boxed(numbers.toReversed().join(", ")))).toBe(1);
  const terms = Array.from({ length: 30 }, (_, power) => `x^{${power}}`);
  expect(await scoreOf(terms.join("+"), boxed("\\frac{x^{30}-1}{x-1}"))).toBe(1);
});

test.each([
  [null, "is missing"],
  [" ", "is empty"],
  ["\\text{}", "is empty"],
  ["\\frac{1}{", "has a bracket without"],
  ["1/0", "has no value"],
  ["NaN", "has no value"],
  ["1".repeat(2001), "is over 2000"],
  ["Take the eggs that are left and then multiply them. ".repeat(3), "is prose"],
])("a task whose answer is unusable is not scored (%#)", async (answer, why) => {
  const [{ score, error }] = await judge({}, { answer }, boxed(answer ?? "1"));
  expect(score).toBeNull();
  expect(error).toContain(why);
});

test.each(["9 * 2 = <<9*2=18>>18 dollars.\n#### 18", "So $9 \\cdot 2 = \\boxed{18}$.", "$18$"])(
  "the task's answer may be %j",
  async (answer) => {
    expect(scoresOf(await judge({}, { answer }, "18", "9"))).toEqual([1, 0]);
  },
);

test("feedback says why, and keeps the answer back", async () => {
  const replies = [
    boxed("14"),
    "Either \\boxed{1} or \\boxed{2}",
    "I can't say.",
    boxed("1".repeat(2001)),
  ];
  expect((await judge({}, { answer: "77" }, ...replies)).map(({ feedback }) => feedback)).toEqual([
    "The final answer is not right: 14",
    "The reply gives 2 different final answers: 1, 2",
    "The reply gives no final answer. Put one in \\boxed{}.",
    "The final answer is over 2000 characters.",
  ]);
});

test.each([
  ["auto", [1, 1, 1]],
  ["marked", [1, 1, 0]],
  ["boxed", [1, 0, 0]],
])("extract: %s", async (extract, scores) => {
  const judged = await judge({ extract }, { answer: "7" }, boxed("7"), "Answer: 7", "It is 7.");
  expect(scoresOf(judged)).toEqual(scores);
});

test("a reply that was cut off needs a marked answer", async () => {
  const replies = ["So far we have 7", `${boxed("7")} Let me`].map((text) => ({
    text,
    finish_reason: "length" as const,
  }));
  expect(await judge({}, { answer: "7" }, ...replies)).toMatchObject([
    { score: 0, feedback: expect.stringContaining("cut off") },
    { score: 1 },
  ]);
});

test("tolerance is relative to the task's answer", async () => {
  const within = async (answer: string, ...replies: string[]) =>
    scoresOf(await judge({ tolerance: 0.01 }, { answer }, ...replies.map(boxed)));
  expect(await within("2/3", "0.67", "0.68")).toEqual([1, 0]);
  expect(await within("(1e-30, \\pi)", "(1.001e-30, 3.14)", "(2e-30, 3.14)")).toEqual([1, 0]);
  expect(await within("0", "0.0", "0.0001")).toEqual([1, 0]);
});

test("rewriting an expression keeps it equal, and the least change does not", async () => {
  const leaf = fc.oneof(
    fc.integer({ min: 1, max: 99 }).map(String),
    fc.constantFrom("x", "y", "\\pi", "\\sqrt{2}", "\\sqrt[3]{5}", "\\frac{2}{7}"),
  );
  const term = fc
    .tuple(leaf, fc.constantFrom("+", "-", "\\cdot ", "/"), leaf)
    .map((parts) => `(${parts.join("")})`);
  const property = fc.asyncProperty(term, term, async (a, b) => {
    const expanded = `${a}^2 - 2${a}${b} + ${b}${b}`;
    expect(await scoreOf(`(${a}-${b})^2`, boxed(expanded))).toBe(1);
    expect(await scoreOf(`(${a}-${b})^2`, boxed(`${expanded}+10^{-25}`))).toBe(0);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("no text makes it throw, and a usable answer equals itself", async () => {
  const pieces = OWN_CASES.flatMap(({ response }) => response.match(/\\[a-z]+|[a-z]+|./gi) ?? []);
  const text = fc
    .array(fc.constantFrom(...new Set(pieces)), { maxLength: 8 })
    .map((p) => p.join(""));
  const formula = fc
    .array(
      fc.constantFrom(
        ..."0129xie+-/^!(),=<|.:%",
        "\\sqrt",
        "\\ln ",
        "\\tan ",
        "\\pm",
        "\\infty",
        " m",
      ),
      { maxLength: 10 },
    )
    .map((p) => p.join(""));
  const property = fc.asyncProperty(formula, text, async (answer, reply) => {
    await judge({}, { answer: reply }, reply, boxed(reply), `The answer is ${reply}`, answer);
    expect(await scoreOf(answer, boxed(answer))).not.toBe(0);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
