import { beforeAll, expect, test } from "vitest";
import { collect } from "../../clients/typescript/client.ts";
import { useApi } from "../helpers/api.ts";
import { eventually, feedIds } from "../helpers/control.ts";
import { TestRun } from "../helpers/runs.ts";
import { useWebhook } from "../helpers/webhook-server.ts";

const api = useApi();
const webhook = useWebhook();

beforeAll(() => api.client.rewards.put("hook", webhook.reward));

function sample(replies: string[]) {
  api.inference.options.answer = ({ index }) => replies[index];
  const task = { prompt: "Say 2.", answer: "2" };
  return api.client.rollouts.complete({
    policy: "remote",
    task,
    n: replies.length,
    rewards: ["exact"],
  });
}

test("adds scores without sampling, and changes no reward or advantage", async () => {
  const [first, second] = [await sample(["2", "5"]), await sample(["null"])];
  const sampled = api.inference.completions.length;

  const rescore = await api.client.rescores.create(
    { reward: "hook", rollout_ids: [first.id, second.id] },
    60,
  );

  expect(rescore).toMatchObject({
    status: "succeeded",
    counts: { scored: 1, unscored: 1, failed: 0 },
  });
  expect(rescore.last_error).toContain("gave null");
  expect(api.inference.completions).toHaveLength(sampled);
  expect(webhook.deliveries.map(({ data }) => data.task)).toEqual([first.task, second.task]);
  const added = [2, 5].map((score) => expect.objectContaining({ reward_name: "hook", score }));
  expect((await api.client.rollouts.get(first.id)).trajectories).toEqual(
    first.trajectories.map((one, index) => ({ ...one, scores: [...one.scores, added[index]] })),
  );
});

test("takes some steps of a run, whose batches stay as they were", async () => {
  api.inference.options.answer = () => "7";
  const run = await TestRun.sampling(api, 4, { rewards: ["exact"], steps: 3 });
  const [, { id: batch }] = await run.train(3);
  const dataOf = async () => (await api.call("GET", `/v1/batches/${batch}/data`)).body.sequences;
  const before = await dataOf();

  await api.client.rescores.create({ reward: "hook", run: run.name, from_step: 1, to_step: 1 }, 60);

  expect(webhook.deliveries.map(({ data }) => data.rollout_id)).toEqual([before[0].rollout_id]);
  expect(await dataOf()).toEqual(before);
});

test("scores fed rollouts by their text, and gives no 0 to those without", async () => {
  await api.client.runs.create({ name: "fed", rollouts_per_batch: 100 });
  const trajectories = [{ tokens: [1], loss_mask: [1], logprobs: [-1], reward: 0, text: "9" }];
  await api.client.runs.feed("fed", { rollouts: [{ id: "told", trajectories }] });
  await feedIds(api.client, "fed", ["mute"]);

  const { counts, last_error } = await api.client.rescores.create(
    { reward: "hook", run: "fed" },
    60,
  );

  expect(counts).toEqual({ scored: 1, unscored: 0, failed: 1 });
  expect(last_error).toContain('without "text"');
  expect((await api.client.runs.rollout("fed", "told")).trajectories[0].scores).toMatchObject([
    { score: 9 },
  ]);
});

test("takes a fed rollout by its stored id, and leaves out its trajectories without text", async () => {
  await api.client.runs.create({ name: "mixed", rollouts_per_batch: 100 });
  const mute = { tokens: [1], loss_mask: [1], logprobs: [-1], reward: 0 };
  await api.client.runs.feed("mixed", {
    rollouts: [{ id: "a", trajectories: [mute, { ...mute, text: "4" }] }],
  });
  const { stored_id } = await api.client.runs.rollout("mixed", "a");

  await api.client.rescores.create({ reward: "hook", rollout_ids: [stored_id] }, 60);

  const { trajectories } = await api.client.rollouts.get(stored_id);
  expect(trajectories).toMatchObject([{ scores: [] }, { scores: [{ score: 4 }] }]);
});

test("says what it waits for, and can be cancelled", async () => {
  const { id: rolloutId } = await sample(["1"]);
  webhook.answer = () => ({ status: 202 });
  const { id } = await api.client.rescores.create({ reward: "hook", rollout_ids: [rolloutId] });
  await eventually(async () => (await api.client.rescores.get(id)).waiting_on).toMatch(
    /^rewards: /,
  );

  const cancelled = await api.client.rescores.cancel(id);

  expect(cancelled).toMatchObject({ status: "cancelled", waiting_on: null, counts: { scored: 0 } });
  expect(await collect(api.client.rescores.list())).toContainEqual(cancelled);
  expect((await api.client.rollouts.get(rolloutId)).trajectories[0].scores).toHaveLength(1);
});

test.each([
  [{ reward: "none", run: "fed" }, /^reward: /],
  [{ reward: "hook", run: "none" }, /^run: /],
  [{ reward: "hook", rollout_ids: ["none"] }, /^rollout_ids\[0\]: /],
  [{ reward: "hook" }, /exactly one/],
])("refuses %j", async (request, detail) => {
  await expect(api.client.rescores.create(request)).rejects.toThrow(detail);
});
