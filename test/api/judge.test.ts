import { expect, test } from "vitest";
import { useScratch } from "../engines/fixtures.ts";
import { RUNTIME, uniqueName, useApi } from "../helpers/api.ts";
import { fedRollout } from "../helpers/feeds.ts";
import type { InferenceOptions } from "../helpers/inference-server.ts";
import { expectInvalid, expectProblem } from "../helpers/problems.ts";
import { TestRun } from "../helpers/runs.ts";

const api = useApi();
const scratch = useScratch();
const task = { prompt: "Name a digit.", answer: "KEY" };
const JUDGE = { kind: "judge", policy: "remote", rubric: "The larger, the better." } as const;

const repliesIn = (prompt: string) => [...prompt.matchAll(/<reply-([\w-]+)>\n(.*)\n/g)];

/** Gives each reply, a digit, that many points. */
function grade(prompt: string) {
  const verdicts = repliesIn(prompt).map(([, id, digit]) => `Score-${id}: ${digit}`);
  return ["I counted.", ...verdicts].join("\n");
}

/** The policy's i-th reply is the digit i modulo 6. Returns the prompts that the judge gets. */
function serve(judge: (prompt: string) => ReturnType<InferenceOptions["answer"]> = grade) {
  const prompts: string[] = [];
  api.inference.options = {
    contextLength: 4096,
    answer({ prompt, index }) {
      if (prompt === task.prompt) return `<think>PRIVATE</think>${index % 6}`;
      prompts.push(prompt);
      return judge(prompt);
    },
  };
  return prompts;
}

async function put(settings = {}) {
  return (await api.client.rewards.put(uniqueName("judge"), { ...JUDGE, ...settings })).name;
}

async function scoresOf(reward: string, n: number) {
  const body = { policy: "remote", task, n, rewards: [reward] };
  const rollout = (await api.call("POST", "/v1/rollouts?wait=60", { body })).body;
  expect(rollout.status).toBe("succeeded");
  return rollout.trajectories.map(({ scores }) => scores[0]);
}

const points = (scores) => scores.map(({ score }) => score);

test("pointwise, each distinct reply is graded once, without its reasoning or the answer", async () => {
  const prompts = serve();
  const scores = await scoresOf(await put({ scale: 5 }), 8);
  expect(points(scores)).toEqual([0, 0.2, 0.4, 0.6, 0.8, 1, 0, 0.2]);
  expect(scores[0].feedback).toBe("I counted.");
  expect(prompts).toHaveLength(6);
  expect(prompts.join()).not.toMatch(/PRIVATE|KEY/);
});

test("listwise, the order differs between rollouts and each score finds its reply", async () => {
  const prompts = serve();
  const reward = await put({ mode: "listwise" });
  for (let count = 0; count < 4; count++) {
    expect(points(await scoresOf(reward, 7))).toEqual([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0]);
  }
  const orders = prompts.map((prompt) => String(repliesIn(prompt).map(([, , digit]) => digit)));
  expect(orders).toHaveLength(4);
  expect(new Set(orders).size).toBeGreaterThan(1);
});

test("a passing outage is waited out", async () => {
  const prompts = serve((prompt) => (prompts.length <= 2 ? { status: 503 } : grade(prompt)));
  expect(points(await scoresOf(await put({ mode: "listwise" }), 2))).toEqual([0, 0.1]);
  expect(prompts).toHaveLength(3);
});

test.each([
  ["is down", () => ({ status: 503 }), { max_attempts: 2 }, /attempt 2.*503/],
  ["refuses", () => ({ status: 403, message: "No." }), {}, /refused.*403/],
  ["hangs", () => new Promise(() => {}), { timeout_seconds: 0.2 }, /within 0.2 s/],
  ["rambles", () => "Who can say?", {}, /no line.*Who can say/],
  ["is cut off", grade, { max_tokens: 5 }, /cut off.*max_tokens/],
  ["has too short a context", grade, { rubric: "a".repeat(4096) }, /too long.*longer context/],
])("a judge that %s leaves the samples unscored", async (_, judge, settings, cause) => {
  serve(judge);
  expect(await scoresOf(await put(settings), 1)).toMatchObject([
    { score: null, error: expect.stringMatching(cause) },
  ]);
});

test("show_answer shows the answer, and a task without one is unscored", async () => {
  const prompts = serve();
  const reward = await put({ show_answer: true });
  expect((await api.client.rewards.score(reward, { task, response: "7" })).score).toBe(0.7);
  expect(prompts[0]).toContain("KEY");
  const keyless = await api.client.rewards.score(reward, { task: { prompt: "a" }, response: "7" });
  expect(keyless).toMatchObject({ score: null, error: expect.stringContaining('no "answer"') });
});

test("the judge's definition and weights stay those of when the reward was put", async () => {
  serve();
  await api.client.policies.put("moving", { ...api.inference.policy, model: "first" });
  const reward = await put({ policy: "moving" });
  const pinned = { policy: { name: "moving", version: 1 }, policy_version: 0 };
  expect(await api.client.rewards.get(reward)).toMatchObject(pinned);
  const score = () => api.client.rewards.score(reward, { task, response: "7" });

  const run = await TestRun.start(api, { policy: "moving" });
  await api.client.policies.put("moving", { ...api.inference.policy, model: "second" });
  expect((await score()).score).toBe(0.7);
  expect(api.inference.completions.at(-1).model).toBe("first");

  await run.feed(fedRollout("a"));
  await run.train(1);
  expect(await score()).toMatchObject({ score: null, error: expect.stringMatching(/1, not 0/) });
});

const tryPut = (settings) =>
  api.call("PUT", "/v1/rewards/bad", { body: { ...JUDGE, ...settings } });

test("a judge that could never score is refused", async () => {
  expectProblem(await tryPut({ policy: "nobody" }), 400, "unknown_name", "policy:");
  expectInvalid(await tryPut({ policy_version: 3 }), "policy_version:");
  expectInvalid(await tryPut({ rubric: "" }), "rubric:");
});

test.runIf(RUNTIME === "node")("so is one whose context cannot hold the rubric", async () => {
  const model = await scratch.model();
  await api.client.policies.put("tiny", { kind: "onnx", model });
  expectInvalid(await tryPut({ policy: "tiny" }), "rubric:", "context");
});
