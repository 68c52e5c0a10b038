// One server stops with work under way, and another with newer recipes takes over its store.
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Client } from "../../../clients/typescript/client.ts";
import { PRESETS } from "../../../functions/recipes/presets.ts";
import { callApi } from "../../helpers/api.ts";
import { decode, startInferenceServer } from "../../helpers/inference-server.ts";
import { ask, presetWith } from "../../helpers/recipes.ts";
import { PATIENTLY, promptOf, TestRun } from "../../helpers/runs.ts";
import { startTestServer } from "../../helpers/server.ts";
import { createStore } from "../../helpers/store.ts";
import { useWebhook, WEBHOOK_SECRET } from "../../helpers/webhook-server.ts";

const POLICY_KEY = "key-of-the-inference-server";
const inference = await startInferenceServer();
const webhook = useWebhook();
const store = await createStore();
const servers = [];
const api = { inference, call: (...args) => callApi(servers.at(-1), ...args) };

function inTurn(...prompts: string[]) {
  function* plan() {
    const groups = [];
    for (const prompt of prompts) groups.push(yield* ask(prompt));
    return groups;
  }
  return presetWith({ generate: { name: "in-turn", plan } });
}

async function startServer(changed, ROLLYARD_SECRET_KEY: string) {
  const presets = new Map([
    ...PRESETS,
    ["same", inTurn("same 1", "same slow")],
    ["changed", changed],
  ]);
  const server = await startTestServer({
    store,
    env: { ROLLYARD_SECRET_KEY },
    platform: { presets },
  });
  servers.push(server);
  api.client = new Client({ url: server.url, apiKey: server.apiKey });
}

const timesSampled = (text) =>
  inference.completions.filter(({ prompt }) => decode(prompt) === text).length;
const promptsOf = (batches) => batches.map(({ sequences }) => sequences.map(promptOf).sort());

const rollouts = {};
let atEpochEnd: TestRun;
let buffered: TestRun;
let trainedBefore: object[];
const TWO_EPOCHS = { rollouts_per_batch: 2, n: 1, max_staleness: 0, steps: 4 };

beforeAll(async () => {
  await startServer(inTurn("kept 1", "old 2", "changed slow"), "first key");
  await api.client.policies.put("remote", { ...inference.policy, api_key: POLICY_KEY });
  await api.client.rewards.put("hook", webhook.reward);
  inference.options.answer = ({ prompt }) => (/slow/.test(prompt) ? new Promise(() => {}) : "1");

  atEpochEnd = await TestRun.sampling(api, 4, TWO_EPOCHS);
  await atEpochEnd.train(2);
  buffered = await TestRun.sampling(api, 10, { ...TWO_EPOCHS, max_staleness: 1, steps: 5 });
  trainedBefore = await buffered.train(1);
  await buffered.batch(2);
  for (const recipe of ["same", "changed"]) {
    const request = {
      policy: "remote",
      task: { prompt: "unused", answer: "1" },
      rewards: ["exact"],
    };
    rollouts[recipe] = await api.client.rollouts.create({ ...request, recipe });
  }
  await vi.waitUntil(() => timesSampled("same slow") && timesSampled("changed slow"), PATIENTLY);

  await servers[0].close();
  inference.options.answer = () => "2";
  await startServer(inTurn("kept 1", "new 2", "changed slow"), "second key,first key");
});

afterAll(async () => {
  for (const server of servers) await server.close();
  await inference.close();
  await store.remove();
});

test("a suspended rollout resumes by replay, and samples only what was missing", async () => {
  const { trajectories } = await api.client.rollouts.get(rollouts.same.id, 30);

  expect(trajectories).toMatchObject([
    { text: "1", reward: 1 },
    { text: "2", reward: 0 },
  ]);
  expect(timesSampled("same 1")).toBe(1);
  const { sequences } = await api.client.rollouts.tokens(trajectories[0].id);
  expect(sequences[0].logprobs.slice(-2)).toEqual([-50 / 256, -258 / 256]);
});

test("one whose plan has changed starts afresh, and keeps nothing of the old", async () => {
  const { trajectories } = await api.client.rollouts.get(rollouts.changed.id, 30);
  expect(trajectories.map(({ messages }) => messages.map(({ content }) => content))).toEqual([
    ["kept 1", "2"],
    ["new 2", "2"],
    ["changed slow", "2"],
  ]);
});

test("a run that stopped at the end of an epoch goes on as an unbroken one does", async () => {
  const unbroken = await (await TestRun.sampling(api, 4, TWO_EPOCHS)).train(4);
  expect(promptsOf(await atEpochEnd.train(2))).toEqual(promptsOf(unbroken.slice(2)));
});

test("a run samples no further ahead than before, and delivers each task once", async () => {
  expect((await buffered.post("/batches?wait=0.2", { step: 3 })).status).toBe(204);
  expect(await buffered.list("/rollouts")).toHaveLength(6);
  expect(new Set(promptsOf([...trainedBefore, ...(await buffered.train(4))]).flat()).size).toBe(10);
});

test("secrets outlast a change of key, and are neither logged nor stored as they are", async () => {
  inference.options = { apiKey: POLICY_KEY, answer: () => "7" };
  const request = { policy: "remote", task: { prompt: "a" }, rewards: ["hook"] };
  expect((await api.client.rollouts.complete(request)).trajectories[0].reward).toBe(7);
  inference.options.apiKey = "another";
  expect((await api.client.rollouts.complete(request)).status).toBe("failed");
  const { key } = await api.client.keys.create({
    name: "made with an Idempotency-Key",
    scope: "read",
  });
  await api.call("PUT", "/v1/rewards/hook", { body: webhook.reward, key });

  const { db } = servers[1].platform;
  const everyTable = await db.execute(`
    select query_to_xml(format('select * from %I', tablename), true, false, '')::text
    from pg_tables where schemaname = 'public'`);
  const kept = JSON.stringify([everyTable, servers.map(({ logs }) => logs)]);
  for (const plain of ["made with an Idempotency-Key", "A rollout failed"]) {
    expect(kept).toContain(plain);
  }
  for (const secret of [POLICY_KEY, WEBHOOK_SECRET.slice(6), key, servers[1].apiKey]) {
    expect(kept.includes(secret)).toBe(false);
  }
});
