import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { collect } from "../../clients/typescript/client.ts";
import { FAILURES_TO_OPEN } from "../../db/webhooks/circuits.ts";
import { sleep } from "../../schemas/time.ts";
import { uniqueName, useApi } from "../helpers/api.ts";
import { eventually } from "../helpers/control.ts";
import { TestRun } from "../helpers/runs.ts";
import { scoreByText, useWebhook, WEBHOOK_SECRET } from "../helpers/webhook-server.ts";

const api = useApi();
const webhook = useWebhook();
const task = { prompt: "Say 1." };

/** At a URL of its own, so that no other test's failures count against it. */
async function putHook(options: object = {}): Promise<string> {
  const name = uniqueName("hook");
  api.inference.options.answer = () => "1";
  await api.client.rewards.put(name, {
    ...webhook.reward,
    url: `${webhook.url}/${name}`,
    ...options,
  });
  return name;
}

const start = (rewards: string[], n = 1) =>
  api.client.rollouts.create({ policy: "remote", task, n, rewards });
const finish = ({ id }) => api.client.rollouts.get(id, 60);
const rewardsOf = ({ trajectories }) => trajectories.map(({ reward }) => reward);
const logOf = ({ id }) => collect(api.client.deliveries.list({ rollout_id: id }));

async function untilWaiting({ id }) {
  await eventually(async () => (await api.client.rollouts.get(id)).status).toBe("waiting");
  return api.client.rollouts.get(id);
}

function callBack(url: string, scores: object[]) {
  return api.call("POST", new URL(url).pathname, { key: null, body: { scores } });
}

describe("after a 202", () => {
  async function waitingRollout(options = {}, n = 1) {
    const hook = await putHook(options);
    webhook.answer = () => ({ status: 202 });
    const rollout = await untilWaiting(await start([hook], n));
    const { callback_url: url, trajectories } = webhook.deliveries.at(-1).data;
    return { hook, rollout, url, ids: trajectories.map(({ id }) => id) };
  }

  test("the rollout waits for the callback, and is neither sampled nor sent again", async () => {
    const { hook, rollout, url, ids } = await waitingRollout({}, 2);
    const sampled = api.inference.completions.length;
    expect(rollout.waiting_on).toContain(`"${hook}" has not yet called back`);
    expect(await logOf(rollout)).toMatchObject([{ status: "awaiting_callback" }]);

    const scores = [{ id: ids[1], score: 0.5, feedback: "Fair." }];
    expect((await callBack(url, scores)).body).toEqual({ missing: [ids[0]] });

    expect(rewardsOf(await finish(rollout))).toEqual([null, 0.5]);
    expect([api.inference.completions.length, webhook.deliveries.length]).toEqual([sampled, 1]);
    expect((await callBack(url, scores)).status).toBe(200);
    expect((await callBack(url, [{ id: ids[1], score: 1 }])).status).toBe(409);
    expect(await logOf(rollout)).toMatchObject([
      { status: "answered", attempts: [{ status: 202 }] },
    ]);
  });

  test("a callback that outruns the 202 counts", async () => {
    const hook = await putHook();
    webhook.answer = async ({ data }) => {
      await callBack(data.callback_url, [{ id: data.trajectories[0].id, score: 7 }]);
      return { status: 202 };
    };
    expect(rewardsOf(await finish(await start([hook])))).toEqual([7]);
  });

  test("a wrong callback is refused, and the right one can follow", async () => {
    const [mine, other] = [await waitingRollout(), await waitingRollout()];
    const [id] = mine.ids;
    const notFinite = { key: null, body: `{"scores": [{"id": "${id}", "score": NaN}]}` };

    const refusals = [
      await callBack(mine.url, [{ id: other.ids[0], score: 1 }]),
      await callBack(other.url, [{ id, score: 1 }]),
      await api.call("POST", new URL(mine.url).pathname, notFinite),
      await callBack(
        `${mine.url.split(".").slice(0, -1).join(".")}.${other.url.split(".").at(-1)}`,
        [{ id, score: 1 }],
      ),
    ];

    expect(refusals.map(({ status }) => status)).toEqual([400, 400, 400, 401]);
    await callBack(mine.url, [{ id, score: 2 }]);
    expect(rewardsOf(await finish(mine.rollout))).toEqual([2]);
    await api.client.rollouts.cancel(other.rollout.id);
    expect((await callBack(other.url, [{ id: other.ids[0], score: 1 }])).status).toBe(410);
    expect(await logOf(other.rollout)).toMatchObject([{ status: "abandoned" }]);
  });

  test("a score that comes too late is null", async () => {
    const hook = await putHook({ callback_seconds: 0.2 });
    webhook.answer = () => ({ status: 202 });
    const { trajectories } = await finish(await start([hook]));

    expect(trajectories[0].scores).toMatchObject([
      { score: null, error: expect.stringMatching(/call back/) },
    ]);
    const late = await callBack(webhook.deliveries[0].data.callback_url, [
      { id: trajectories[0].id, score: 1 },
    ]);
    expect(late.body.code).toBe("too_late");
  });

  test("another reward of the rollout is retried meanwhile, and asked no more once it answers", async () => {
    const [slow, flaky] = [await putHook(), await putHook()];
    const callsTo = (name: string) => webhook.deliveries.filter(({ path }) => path === `/${name}`);
    webhook.answer = (delivery) => {
      if (delivery.path === `/${slow}`) return { status: 202 };
      return callsTo(flaky).length === 1 ? { status: 500 } : scoreByText(delivery);
    };
    const rollout = await start([slow, flaky]);
    await eventually(() => callsTo(flaky).length).toBe(2);
    await untilWaiting(rollout);

    const { callback_url, trajectories } = callsTo(slow)[0].data;
    await callBack(callback_url, [{ id: trajectories[0].id, score: 2 }]);

    expect(rewardsOf(await finish(rollout))).toEqual([3]);
    expect([callsTo(slow).length, callsTo(flaky).length]).toEqual([1, 2]);
  });

  test("a run says that it waits for the reward", async () => {
    const hook = await putHook();
    webhook.answer = () => ({ status: 202 });
    const run = await TestRun.sampling(api, 1, { rewards: [hook], n: 1, steps: 1 });
    await eventually(async () => (await run.get()).waiting_on).toMatch(/^rewards: 1 rollouts wait/);

    const { callback_url, trajectories } = webhook.deliveries[0].data;
    await callBack(callback_url, [{ id: trajectories[0].id, score: 4 }]);
    expect((await run.batch()).sequences).toMatchObject([{ reward: 4 }]);
  });
});

describe("redelivery", () => {
  test("sends one that is still open at once, under its id", async () => {
    const hook = await putHook();
    webhook.answer = () => ({ status: 429, headers: { "retry-after": "3000" } });
    const rollout = await untilWaiting(await start([hook]));
    const [{ id, due_at }] = await collect(
      api.client.deliveries.list({ reward_name: hook, status: "retrying" }),
    );
    expect(Date.parse(due_at) - Date.now()).toBeGreaterThan(2_900_000);

    webhook.answer = scoreByText;
    expect(await api.client.deliveries.redeliver(id)).toEqual({ rescore_id: null });

    expect(rewardsOf(await finish(rollout))).toEqual([1]);
    expect(webhook.deliveries.map(({ headers }) => headers["webhook-id"])).toEqual([id, id]);
    expect((await api.client.deliveries.get(id)).attempts).toMatchObject([
      { status: 429 },
      { status: 200, error: null },
    ]);
  });

  test("adds a score to a rollout that has finished, and leaves its reward", async () => {
    const hook = await putHook({ max_attempts: 1 });
    webhook.answer = () => ({ body: "<html>" });
    const rollout = await finish(await start([hook]));
    const [failed] = await logOf(rollout);
    expect(failed.status).toBe("failed");

    webhook.answer = scoreByText;
    const { rescore_id } = await api.client.deliveries.redeliver(failed.id);
    await api.client.rescores.get(rescore_id, 60);

    const { trajectories } = await finish(rollout);
    expect(trajectories).toMatchObject([{ reward: null, scores: [{ score: null }, { score: 1 }] }]);
  });
});

test("no more calls are in flight than max_concurrency", async () => {
  const hook = await putHook({ max_concurrency: 2 });
  let inFlight = 0;
  let most = 0;
  webhook.answer = async (delivery) => {
    most = Math.max(most, ++inFlight);
    await sleep(150);
    inFlight--;
    return scoreByText(delivery);
  };
  const rollouts = await Promise.all(
    Array.from({ length: 8 }, async () => finish(await start([hook]))),
  );

  expect(rollouts.flatMap(rewardsOf)).toEqual(Array(8).fill(1));
  expect(most).toBeLessThanOrEqual(2);
});

describe("an open circuit", () => {
  async function brokenHook(options = {}) {
    const hook = await putHook({ protocol: "slime", max_attempts: 1, ...options });
    webhook.answer = () => ({ status: 502 });
    await finish(await start([hook], FAILURES_TO_OPEN + 4));
    webhook.deliveries = [];
    return hook;
  }

  test("holds calls back at no cost in attempts, until a probe succeeds", async () => {
    const hook = await brokenHook();
    const rollout = await untilWaiting(await start([hook], 12));
    expect(rollout.waiting_on).toMatch(/circuit is open.*502/);
    await eventually(() => webhook.deliveries.length).toBeGreaterThan(0);

    webhook.answer = () => ({ body: "1" });
    expect(webhook.deliveries.length).toBeLessThan(12);

    expect(rewardsOf(await finish(rollout))).toEqual(Array(12).fill(1));
  });

  test("gives null once the outage has lasted too long", async () => {
    const { trajectories } = await finish(
      await start([await brokenHook({ outage_seconds: 0 })], 8),
    );

    expect(rewardsOf({ trajectories })).toEqual(Array(8).fill(null));
    expect(webhook.deliveries.length).toBeLessThan(8);
  });
});

test("a rotated secret signs beside the old one, also for earlier versions", async () => {
  const hook = await putHook();
  const newest = { ...webhook.reward, max_attempts: 2 };
  await api.client.rewards.put(hook, newest);
  const [second, third] = ["second", "third"].map((word) => `whsec_${btoa(word.padEnd(24, "."))}`);
  const secretsThatVerify = async () => {
    await api.call("POST", `/v1/rewards/${hook}/score?version=1`, {
      body: { task, response: "1" },
    });
    const { body, headers } = webhook.deliveries.at(-1);
    const stamp = new Date(Number(headers["webhook-timestamp"]) * 1000);
    const signatures = headers["webhook-signature"].split(" ");
    return [WEBHOOK_SECRET, second, third].filter((secret) =>
      signatures.includes(new Webhook(secret).sign(headers["webhook-id"], stamp, body)),
    );
  };

  await api.client.rewards.rotateSecret(hook, { secret: second });
  await api.client.rewards.rotateSecret(hook, { secret: second });
  expect(await secretsThatVerify()).toEqual([WEBHOOK_SECRET, second]);

  await api.client.rewards.rotateSecret(hook, { secret: third, overlap_seconds: 0 });
  expect(await secretsThatVerify()).toEqual([third]);
  expect((await api.client.rewards.put(hook, { ...newest, secret: third })).version).toBe(2);
});

describe("adapters", () => {
  const given = { prompt: "2+2?", answer: "4", metadata: { level: 3 } };
  async function tryWith(options: object, reply: unknown) {
    const hook = await putHook({ secret: undefined, ...options });
    webhook.answer = () => ({ body: reply });
    return api.client.rewards.score(hook, { task: given, response: "Four." });
  }
  const sent = () => JSON.parse(webhook.deliveries[0].body);

  test("slime gets the prompt, response and label, and gives a number or an object", async () => {
    const slime = { protocol: "slime" };
    expect((await tryWith(slime, 0.5)).score).toBe(0.5);
    expect(sent()).toEqual({ prompt: "2+2?", response: "Four.", label: "4" });
    expect(
      await tryWith({ ...slime, reward_key: "acc" }, { acc: true, score: -1, pred: "4" }),
    ).toMatchObject({ score: 1, metrics: { score: -1 } });
    expect((await tryWith(slime, { acc: 1 })).error).toContain("reward_key");
    expect((await tryWith(slime, "null")).score).toBeNull();
  });

  test("NeMo Gym gets a row and a response, and its judge's outage is not a 0", async () => {
    const gym = { protocol: "nemo-gym" };
    expect(await tryWith(gym, { reward: 1, reward_components: { format: 0.5 } })).toMatchObject({
      score: 1,
      metrics: { format: 0.5 },
    });
    expect(sent()).toMatchObject({
      level: 3,
      question: "2+2?",
      expected_answer: "4",
      responses_create_params: { input: [{ role: "user", content: "2+2?" }] },
      response: { object: "response", output: [{ type: "message", content: [{ text: "Four." }] }] },
    });
    const outage = await tryWith(gym, { reward: 0, _ng_failure_class: "judge_failed" });
    expect(outage).toMatchObject({ score: null, error: expect.stringContaining("judge_failed") });
  });
});
