import { beforeAll, expect, test } from "vitest";
import { useApi } from "../helpers/api.ts";
import { useWebhook } from "../helpers/webhook-server.ts";

const api = useApi();
const webhook = useWebhook();
const task = { prompt: "Say a number.", answer: "3" };

beforeAll(() => api.client.rewards.put("number", webhook.reward));

async function scoresOf(reward: string, replies: string[]) {
  api.inference.options.answer = ({ index }) => replies[index];
  const request = { policy: "remote", task, n: replies.length, rewards: [reward] };
  return (await api.client.rollouts.complete(request)).trajectories.map(({ scores }) => scores[0]);
}

test("a trajectory stops at the first stage that it fails, which the feedback names", async () => {
  const stages = [{ name: "number", min_score: 2, weight: 0.1 }, "exact"];
  await api.client.rewards.put("staged", { kind: "gates", stages, stop_score: -1 });

  const [stopped, wrong, right, unscored] = await scoresOf("staged", ["1", "2", "3", "null"]);

  expect(stopped).toMatchObject({ score: -0.9, feedback: 'Stage 1 of 2, "number", failed.' });
  expect(stopped.metrics).toEqual({ number: 1, stages_passed: 0 });
  expect(wrong).toMatchObject({
    score: 0.2,
    feedback: expect.stringMatching(/^Stage 2 .* not the answer/),
  });
  expect(right).toMatchObject({ score: 1.3, feedback: null, metrics: { stages_passed: 2 } });
  expect(unscored).toMatchObject({
    score: null,
    error: expect.stringMatching(/^Stage 1 .* no score/),
  });
});

test("a later stage sees only those that passed, and may answer by callback", async () => {
  await api.client.rewards.put("dear-last", { kind: "gates", stages: ["exact", "number"] });
  webhook.answer = ({ data: { callback_url, trajectories } }) => {
    const body = JSON.stringify({ scores: [{ id: trajectories[0].id, score: 5 }] });
    setTimeout(() => fetch(callback_url, { method: "POST", body }), 200);
    return { status: 202 };
  };

  expect(await scoresOf("dear-last", ["1", "3"])).toMatchObject([{ score: 0 }, { score: 5 }]);
  expect(webhook.deliveries).toMatchObject([{ data: { trajectories: [{ text: "3" }] } }]);
});

test("stages are pinned when the gates are put", async () => {
  const gates = { kind: "gates" as const, stages: ["exact", "moving"] };
  await expect(api.client.rewards.put("pinned", gates)).rejects.toThrow(
    /^stages\[1\]: .*no reward/,
  );
  await api.client.rewards.put("moving", { kind: "exact" });
  await api.client.rewards.put("pinned", gates);
  await api.client.rewards.put("moving", webhook.reward);

  expect(await scoresOf("pinned", ["3"])).toMatchObject([{ score: 1 }]);
  expect((await api.client.rewards.put("pinned", gates)).version).toBe(2);
  expect(await scoresOf("pinned", ["3"])).toMatchObject([{ score: 3 }]);
});

test("gates within gates cannot multiply without bound", async () => {
  await api.client.rewards.put("inner", { kind: "gates", stages: Array(8).fill("exact") });
  const outer = api.client.rewards.put("outer", { kind: "gates", stages: Array(8).fill("inner") });
  await expect(outer).rejects.toThrow(/over 64 others/);
});
