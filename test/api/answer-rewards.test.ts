import { expect, test } from "vitest";
import { useApi } from "../helpers/api.ts";

const api = useApi();
const task = { prompt: "What is half of the root of 2?", answer: "\\frac{\\sqrt2}{2}" };

const scoreOf = async (reward: string, response: string) =>
  (await api.client.rewards.score(reward, { task, response })).score;

test("math is built in, and a power tower is only a wrong answer", async () => {
  expect(await scoreOf("math", "Hm, 2?</think>The answer is 1/√2.")).toBe(1);
  expect(await scoreOf("math", "\\boxed{9^{9^{9^{9}}}}")).toBe(0);
});

test("a rollout is scored by its votes, its form and its length", async () => {
  const specs = {
    vote: { kind: "vote" },
    format: { kind: "format", boxed: true },
    length: { kind: "length", max: 12 },
    contains: { kind: "contains", values: ["1/2"] },
  };
  for (const [name, spec] of Object.entries(specs)) await api.client.rewards.put(name, spec);
  const replies = ["\\boxed{1/2}", "I think that it is 0.5.", "3"];
  api.inference.options.answer = ({ index }) => replies[index];
  const rewards = Object.keys(specs);
  const rollout = await api.client.rollouts.complete({ policy: "remote", task, n: 3, rewards });
  expect(rollout.trajectories.map(({ scores }) => scores.map(({ score }) => score))).toEqual([
    [1, 1, 1, 1],
    [1, 0, 0, 0],
    [0, 0, 1, 0],
  ]);
});

test("abstain keeps the version of the reward that it wraps", async () => {
  await api.client.rewards.put("inner", { kind: "math" });
  const put = await api.client.rewards.put("careful", { kind: "abstain", reward: "inner" });
  await api.client.rewards.put("inner", { kind: "exact" });

  expect(put).toMatchObject({ reward: { name: "inner", version: 1 } });
  expect(await scoreOf("careful", "\\boxed{2^{-1/2}}")).toBe(1);
  expect(await scoreOf("careful", "I don't know.")).toBe(0.25);
});

test.each([
  [{ kind: "abstain", reward: "mth" }, /^reward: .*"mth".*math/],
  [{ kind: "length" }, /max: give/],
  [{ kind: "length", min: 2, max: 1 }, /min: it is above/],
  [{ kind: "format" }, /tags: require something/],
  [{ kind: "format", tags: ["<answer>"] }, /tags\[0\]: give the name alone/],
  [{ kind: "format", tags: ["answer", "think"] }, /tags: put think first/],
  [{ kind: "format", boxed: true, only_tags: true }, /only_tags: it needs/],
  [{ kind: "contains", values: [] }, /values: /],
  [{ kind: "math", tolerance: 2 }, /tolerance: /],
])("%j is refused", async (body, detail) => {
  const answer = await api.call("PUT", "/v1/rewards/refused", { body });
  expect(answer).toMatchObject({ status: 400, body: { detail: expect.stringMatching(detail) } });
});
