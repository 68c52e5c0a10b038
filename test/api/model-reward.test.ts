import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { useScratch } from "../engines/fixtures.ts";
import { writeTinyClassifier } from "../engines/tiny-classifier.ts";
import { RUNTIME, useApi } from "../helpers/api.ts";
import { expectInvalid, expectProblem, succeed } from "../helpers/problems.ts";

const api = useApi();
const scratch = useScratch();
const sigmoid = (logit: number) => expect.closeTo(1 / (1 + Math.exp(-logit)), 6);

const put = (spec) => api.call("PUT", "/v1/rewards/model", { body: { kind: "model", ...spec } });

async function score(spec, response: string, task: object = { prompt: "b" }) {
  await succeed(put(spec));
  return api.client.rewards.score("model", { task, response });
}

describe.runIf(RUNTIME === "node")("on Node", () => {
  let model: string;
  beforeAll(async () => {
    model = await writeTinyClassifier(scratch.path());
  });

  test("replies of mixed length score as they would alone, and a cut is reported", async () => {
    const replies = ["a b c", "", "<think>c c</think>a a", `${"a ".repeat(8)}c c`, "a b c a"];
    api.inference.options = { answer: ({ index }) => replies[index] };
    await succeed(put({ model, label: "all", output: "logit" }));
    const body = { policy: "remote", task: { prompt: "b" }, n: 5, rewards: ["model"] };
    const { trajectories } = await succeed(api.call("POST", "/v1/rollouts?wait=60", { body }));
    const scores = trajectories.map(({ scores }) => scores[0]);
    expect(scores.map(({ score }) => Math.round(100 * score))).toEqual([73, 3, 23, 83, 83]);
    expect(scores[0].feedback).toBe('The model\'s logit of "all" is 0.730.');
    expect(scores[3].feedback).toContain("cut from 12 tokens to 10");
    expect(scores[3].metrics).toEqual({ truncated_tokens: 2 });
  });

  test("a pair is the last user message and the reply, and labels share a softmax", async () => {
    const messages = ["system", "user"].map((role, index) => ({ role, content: "cb"[index] }));
    const judged = await score({ model, label: "second", input: "pair" }, "a", { messages });
    expect(judged.score).toEqual(sigmoid(0.12 - 0.35));
  });

  test("a lone logit needs no label, and goes through a sigmoid", async () => {
    const single = await writeTinyClassifier(scratch.path(), {
      labels: 1,
      file: "onnx/model.onnx",
    });
    expect((await score({ model: single }, "c")).score).toEqual(sigmoid(0.43));
  });

  test("a model that cannot be used is refused with the remedy", async () => {
    expectInvalid(await put({ model }), "label:", "all, second");
    expectInvalid(await put({ model, label: "good" }), '"good"', "all, second");
    const refusal = async (spec, ...phrases) =>
      expectProblem(await put(spec), 400, "model_error", ...phrases);
    await refusal({ model: await scratch.model() }, "no model.onnx", "optimum-cli export onnx");
    await writeFile(join(model, "broken.onnx"), "not a graph");
    await refusal({ model, file: "broken.onnx" }, "failed in ONNX Runtime", "optimum-cli");
    const embedder = await writeTinyClassifier(scratch.path(), { output: "last_hidden_state" });
    await refusal({ model: embedder }, 'no "logits"');
  });
});

test.skipIf(RUNTIME === "node")("elsewhere it is put, and waits for a Node instance", async () => {
  await succeed(put({ model: "owner/name" }));
  const body = { task: { prompt: "a" }, response: "a" };
  const answer = await api.call("POST", "/v1/rewards/model/score", { body });
  expectProblem(answer, 400, "onnx_unavailable", "Node");
});

test("the file lies inside the model", async () => {
  for (const file of ["../model.onnx", "/model.onnx", "a/../../b.onnx", "config.json"]) {
    expectInvalid(await put({ model: "./nowhere", file }), "file:");
  }
});
