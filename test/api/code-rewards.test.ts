import { expect, test } from "vitest";
import { RUNTIME, useApi } from "../helpers/api.ts";
import { expectInvalid, expectProblem } from "../helpers/problems.ts";
import { hasPythonSandbox } from "../helpers/sandboxes.ts";

const api = useApi();
const hasPython = RUNTIME === "node" && (await hasPythonSandbox());
const PYTHON_TASK = { prompt: "Write add.", metadata: { tests: ["assert add(2, 3) == 5"] } };

function score(name, task, response) {
  const body = { task: { prompt: "?", ...task }, response };
  // A check that holds up workerd for seconds can make it drop a connection that looks idle.
  const headers = { connection: "close" };
  return api.call("POST", `/v1/rewards/${name}/score`, { body, headers });
}

async function scoresOf(spec, task, responses) {
  await api.client.rewards.put("under-test", spec);
  const scores = [];
  for (const response of responses) scores.push((await score("under-test", task, response)).body);
  return scores.map(({ score, error, code }) => score ?? error ?? code);
}

test("javascript passes right code, and outlasts a loop, a hog and endless recursion", async () => {
  const bodies = [
    "return a - b",
    "for (;;);",
    "for (const x = []; ; ) x.push(new Uint8Array(2 ** 20))",
    "return add(a, b) + 1",
    "return a + b",
  ];
  const task = { metadata: { tests: ["assert.equal(await add(2, 3), 5)"] } };
  const responses = bodies.map((body) => `function add(a, b) { ${body} }`);
  const spec = { kind: "javascript", max_steps: 100_000 };
  expect(await scoresOf(spec, task, responses)).toEqual([0, 0, 0, 0, 1]);
});

test("regex and json_schema score, and a pattern cannot run away", async () => {
  const nearly = `${"a".repeat(60)}!`;
  const pattern = "^(a+)+$";
  expect(await scoresOf({ kind: "regex", pattern }, {}, ["aa", nearly])).toEqual([1, 0]);
  const spec = { kind: "json_schema", schema: { items: { pattern } } };
  expect(await scoresOf(spec, {}, ['["aa"]', `["${nearly}"]`])).toEqual([1, 0]);
});

test("a pattern that does not compile is refused", async () => {
  const body = { kind: "regex", pattern: "(" };
  expectInvalid(await api.call("PUT", "/v1/rewards/bad", { body }), "pattern");
});

test("sql needs a thread", async () => {
  const spec = { kind: "sql", database: "create table t (x); insert into t values (1), (2)" };
  const scores = await scoresOf(spec, { answer: "select max(x) from t" }, ["select 2", "select 1"]);
  expect(scores).toEqual(RUNTIME === "node" ? [1, 0] : Array(2).fill("threads_unavailable"));
});

test.runIf(hasPython)("the built-in python scores a rollout", async () => {
  const replies = ["+", "-"].map(
    (sign) => `\`\`\`python\ndef add(a, b): return a ${sign} b\n\`\`\``,
  );
  api.inference.options = { contextLength: 4096, answer: ({ index }) => replies[index] };
  const request = { policy: "remote", task: PYTHON_TASK, n: 2, rewards: ["python"] };

  const { trajectories } = await api.client.rollouts.complete(request);

  expect(trajectories.map(({ reward }) => reward)).toEqual([1, 0]);
});

test.runIf(!hasPython)("without a sandbox, python is refused", async () => {
  expectProblem(await score("python", PYTHON_TASK, "pass"), 400, "python_unavailable");
});
