import { Webhook } from "standardwebhooks";
import { beforeAll, describe, expect, test } from "vitest";
import { useApi } from "../helpers/api.ts";
import { advantageOf, PATIENTLY, TestRun } from "../helpers/runs.ts";
import { scoreByText, useWebhook, WEBHOOK_SECRET } from "../helpers/webhook-server.ts";

const api = useApi();
const webhook = useWebhook();
const task = { prompt: "Say a number.", answer: "2", metadata: { level: 3 } };

beforeAll(async () => {
  await api.client.rewards.put("hook", { ...webhook.reward, max_attempts: 2 });
  await api.client.rewards.put("once", { ...webhook.reward, max_attempts: 1 });
});

/** A rollout with these replies, which by default the webhook reads as their scores. */
async function scoreReplies(replies: string[], rewards: unknown[] = ["hook"]) {
  api.inference.options.answer = ({ index }) => replies[index];
  return api.client.rollouts.complete({ policy: "remote", task, n: replies.length, rewards });
}

const scoreOne = (reward = "hook") => api.client.rewards.score(reward, { task, response: "1" });
const rewardsOf = ({ trajectories }) => trajectories.map(({ reward }) => reward);
const verify = ({ body, headers }, secret = WEBHOOK_SECRET) =>
  new Webhook(secret).verify(body, headers);

test("one signed request carries the task and all trajectories", async () => {
  const rollout = await scoreReplies(["0.5", "-2"]);
  const [delivery] = webhook.deliveries;

  expect(rewardsOf(rollout)).toEqual([0.5, -2]);
  expect(webhook.deliveries).toMatchObject([{ path: "/score" }]);
  expect(verify(delivery)).toEqual({
    type: "reward.requested",
    timestamp: expect.stringMatching(/^\d{4}-.*Z$/),
    data: {
      rollout_id: rollout.id,
      task: rollout.task,
      callback_url: expect.stringContaining(`${api.url}/v1/callbacks/`),
      trajectories: rollout.trajectories.map(({ id, text, messages, finish_reason }) => ({
        id,
        text,
        messages,
        finish_reason,
      })),
    },
  });
  expect(() => verify(delivery, `whsec_${btoa("another secret, as long.")}`)).toThrow(/signature/);
});

test("the signature holds for any text", async () => {
  const odd = { prompt: "é 😀 \0 \ud83d \u2028" };
  await api.client.rewards.score("hook", { task: odd, response: "1" });
  expect(verify(webhook.deliveries[0]).data.task.messages[0].content).toBe(odd.prompt);
});

test("scores are matched by id, and kept with their feedback and the scorer's version", async () => {
  webhook.answer = ({ data: { trajectories } }) => {
    const scores = [
      { id: "of-another-rollout", score: 9 },
      { id: trajectories[1].id, score: null, error: "no \0 grader" },
      { id: trajectories[0].id, score: 1e-320, feedback: "half \ud83d", extra: true },
    ];
    return { body: { scores, scorer_version: "v7" } };
  };
  const { trajectories } = await scoreReplies(["a", "b"]);

  const common = {
    reward_name: "hook",
    reward_version: 1,
    scorer_version: "v7",
    metrics: null,
    turns: null,
  };
  expect(trajectories.map(({ scores }) => scores)).toEqual([
    [{ ...common, score: 1e-320, feedback: "half \uFFFD", error: null }],
    [{ ...common, score: null, feedback: null, error: "no \uFFFD grader" }],
  ]);
});

test("a score may come by turn, and with named metrics", async () => {
  webhook.answer = ({ data }) => {
    const [summed, stated, beyond] = data.trajectories.map(({ id }) => id);
    const turns = [{ turn: 0, score: 0.25, feedback: "Slow." }];
    const scores = [
      { id: summed, turns, metrics: { tests_passed: 3, broken: "n/a" } },
      { id: stated, turns, score: 1 },
      { id: beyond, turns: [{ turn: 1, score: 1 }] },
    ];
    return { body: { scores } };
  };
  const rollout = await scoreReplies(["a", "b", "c"]);

  expect(rewardsOf(rollout)).toEqual([0.25, 1, null]);
  const [{ turns, metrics }] = rollout.trajectories[0].scores;
  expect(turns).toEqual([{ turn: 0, score: 0.25, feedback: "Slow." }]);
  expect(metrics).toEqual({ tests_passed: 3 });
});

describe("the reward", () => {
  test("is the weighted sum of the trained rewards, and null if one of them is", async () => {
    const rewards = [
      { name: "hook", weight: -0.5 },
      { name: "exact", weight: 3 },
    ];
    expect(rewardsOf(await scoreReplies(["2", "4", "null"], rewards))).toEqual([2, -2, null]);
  });

  test("leaves out a score that is only recorded", async () => {
    const rollout = await scoreReplies(["2", "null"], ["exact", { name: "hook", trained: false }]);
    expect(rewardsOf(rollout)).toEqual([1, 0]);
    expect(rollout.trajectories[0].scores.map(({ score }) => score)).toEqual([1, 2]);
  });

  test("when missing, moves no other trajectory's advantage", async () => {
    const { trajectories } = await scoreReplies(["-1", "-1", "null", "-1"]);
    expect(trajectories.map(({ advantage }) => advantage)).toEqual([0, 0, null, 0]);
  });
});

describe("a score is null, never 0,", () => {
  test.each([
    ["is left out", "", /0 scores/],
    ["comes twice", '{"id": "ID", "score": 1}, {"id": "ID", "score": 0},', /2 scores/],
    ["has no number", '{"id": "ID"},', /score: required/],
    ["is text", '{"id": "ID", "score": "1"},', /score: .*number/],
    ["is a boolean", '{"id": "ID", "score": false},', /score: .*number/],
    ["is too large for a number", '{"id": "ID", "score": 1e999},', /score: /],
    ["is too large to train on", '{"id": "ID", "score": 1e300},', /score: /],
    ["is Python's NaN", '{"id": "ID", "score": NaN},', /score: /],
    ["is Python's -Infinity", '{"id": "ID", "score": -Infinity},', /score: /],
    ["has no id", '{"score": 1},', /0 scores/],
  ])("when it %s, and the others stand", async (_, entries, cause) => {
    webhook.answer = ({ data }) => {
      const [bad, good] = data.trajectories.map(({ id }) => id);
      const other = JSON.stringify({ id: good, score: 3, feedback: 'not "score": NaN' });
      return { body: `{"scores": [${entries.replaceAll("ID", bad)} ${other}]}` };
    };
    const rollout = await scoreReplies(["a", "b"]);

    expect(rewardsOf(rollout)).toEqual([null, 3]);
    expect(rollout.trajectories[0].scores[0].error).toMatch(cause);
    expect(rollout.trajectories[1].scores[0].feedback).toBe('not "score": NaN');
  });

  test.each([
    ["no JSON", { body: "<html>" }, /not JSON/],
    ["no body", { status: 204 }, /not JSON/],
    ["another shape", { body: { reward: 1 } }, /scores: required/],
    ["JSON nested too deep", { body: "[".repeat(65) + "]".repeat(65) }, /64 levels/],
    ["202", { status: 202 }, /202/],
    ["410", { status: 410 }, /410/],
  ])("after an answer of %s, which is not retried", async (_, answer, cause) => {
    webhook.answer = () => answer;
    expect(await scoreOne()).toMatchObject({ score: null, error: expect.stringMatching(cause) });
    expect(webhook.deliveries).toHaveLength(1);
  });

  test.each([302, 307])("after a redirect by %i, which is not followed", async (status) => {
    webhook.answer = () => ({ status, headers: { location: `${webhook.url}/elsewhere` } });
    expect(await scoreOne()).toMatchObject({
      score: null,
      error: expect.stringMatching(/redirect/),
    });
    expect(webhook.deliveries.map(({ path }) => path)).toEqual(["/score"]);
  });

  test("when the reply is one byte over 1 MiB", async () => {
    const paddedTo = (bytes) => (delivery) => ({
      body: JSON.stringify(scoreByText(delivery).body).padEnd(bytes),
    });
    webhook.answer = paddedTo(2 ** 20);
    expect((await scoreOne()).score).toBe(1);
    webhook.answer = paddedTo(2 ** 20 + 1);
    expect(await scoreOne()).toMatchObject({ score: null, error: expect.stringMatching(/1 MiB/) });
  });

  test("when the webhook stays silent", async () => {
    const hasty = { ...webhook.reward, timeout_seconds: 0.1, max_attempts: 1 };
    await api.client.rewards.put("hasty", hasty);
    webhook.answer = () => new Promise(() => {});
    expect(await scoreOne("hasty")).toMatchObject({
      score: null,
      error: expect.stringMatching(/within 0.1 s/),
    });
  });

  test("when every attempt fails, and the rollout keeps its tokens", async () => {
    webhook.answer = () => ({ status: 500, body: "grader \0 down" });
    const rollout = await scoreReplies(["1"]);

    expect(rollout).toMatchObject({ status: "succeeded", trajectories: [{ reward: null }] });
    expect(rollout.trajectories[0].scores[0].error).toMatch(/attempt 2.*500.*grader/);
    expect(webhook.deliveries).toHaveLength(2);
  });
});

test("a retry waits for Retry-After, and has the same webhook-id and body", async () => {
  const busy = { status: 429, headers: { "retry-after": "1" } };
  webhook.answer = (delivery) => (webhook.deliveries.length === 1 ? busy : scoreByText(delivery));
  expect(rewardsOf(await scoreReplies(["1"]))).toEqual([1]);
  const [first, second] = webhook.deliveries;

  expect(second.headers["webhook-id"]).toBe(first.headers["webhook-id"]);
  expect(verify(second)).toEqual(verify(first));
  expect(second.headers["webhook-timestamp"]).not.toBe(first.headers["webhook-timestamp"]);
  expect(second.receivedAt - first.receivedAt).toBeGreaterThan(950);
});

test("each reward and each rollout has a webhook-id of its own", async () => {
  await scoreReplies(["1"], ["hook", "once"]);
  await scoreReplies(["1"], ["hook"]);
  expect(new Set(webhook.deliveries.map(({ headers }) => headers["webhook-id"])).size).toBe(3);
});

describe("in a run", () => {
  test("unscored trajectories stay out of the batch and of the baseline", async () => {
    api.inference.options.answer = ({ index }) => ["1", "null", "3"][index];
    const run = await TestRun.sampling(api, 1, { rewards: ["hook"], n: 3, steps: 1 });
    const { trajectory_count, sequences } = await run.batch();

    expect(trajectory_count).toBe(2);
    expect(sequences.map(advantageOf)).toEqual(
      [-1, 1].map((sign) => expect.closeTo(sign * Math.SQRT1_2, 5)),
    );
  });

  test("a webhook that is down is what the run says it waits for", async () => {
    api.inference.options.answer = () => "1";
    webhook.answer = () => ({ status: 503, body: "grader down" });
    const run = await TestRun.sampling(api, 4, { rewards: ["once"], steps: 1 });

    await expect.poll(async () => (await run.get()).waiting_on, PATIENTLY).toContain("grader down");
    webhook.answer = scoreByText;
    expect((await run.batch()).sequences.map(({ reward }) => reward)).toEqual([1, 1]);
    expect(await run.list("/rollouts?disposition=unscored")).not.toEqual([]);
  });

  test("a reward stays at its version until the run is patched", async () => {
    api.inference.options.answer = () => "1";
    const putAt = (path) =>
      api.client.rewards.put("moving", { ...webhook.reward, url: webhook.url + path });
    await putAt("/old");
    const run = await TestRun.sampling(api, 4, { rewards: ["moving"], max_staleness: 0, steps: 3 });
    await putAt("/new");
    await run.train(1);
    await run.batch();
    await api.client.runs.patch(run.name, { rewards: ["moving"], reason: "Stricter." });
    const [, last] = await run.train(2);

    expect(webhook.deliveries.map(({ path }) => path)).toEqual(["/old", "/old", "/new"]);
    const { scores } = await api.client.rollouts.trajectory(last.sequences[0].trajectory_id);
    expect(scores).toMatchObject([{ reward_name: "moving", reward_version: 2 }]);
    const events = await run.list("/events");
    expect(events.find(({ type }) => type === "rewards.changed").data).toMatchObject({
      before: [{ version: 1 }],
      after: [{ version: 2 }],
      reason: "Stricter.",
    });
  });
});
