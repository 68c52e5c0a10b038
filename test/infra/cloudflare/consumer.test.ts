// A consumer's decisions, on Node. test/runtimes runs it on workerd.
import { sql } from "drizzle-orm";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { query } from "../../../db/database.ts";
import { createApp } from "../../../functions/app.ts";
import { Signals } from "../../../functions/signals.ts";
import { TURN_LIMITS, takeTurn } from "../../../infra/cloudflare/consumer.ts";
import { hasReadCache } from "../../../infra/cloudflare/read-cache.ts";
import { type NodePlatform, openPlatform } from "../../../infra/node/platform.ts";
import { readSettings } from "../../../infra/node/settings.ts";
import { sleep } from "../../../schemas/time.ts";
import { type InferenceServer, startInferenceServer } from "../../helpers/inference-server.ts";
import { createStore, type TestStore } from "../../helpers/store.ts";

const app = createApp();
let store: TestStore;
let opened: NodePlatform;
let inference: InferenceServer;

async function send(method: string, path: string, body: object) {
  const headers = { authorization: `Bearer ${opened.apiKey}` };
  const init = { method, headers, body: JSON.stringify(body) };
  expect((await app.request(path, init, { platform: opened.platform })).ok).toBe(true);
}

async function enqueue(count: number) {
  for (let index = 0; index < count; index++) {
    await send("POST", "/v1/rollouts", { policy: "remote", task: { prompt: "21" } });
  }
}

const rollouts = () =>
  query(opened.platform.db, sql`select status, failed_attempts, cause from rollouts order by seq`);
const statuses = async () => (await rollouts()).map(({ status }) => status);

/** Returns the messages that the turn sent. */
async function turn({ wokenBy = "work", concurrency = 4, limits = {} } = {}) {
  const sent: string[] = [];
  const platform = { ...opened.platform, localModels: null, signals: new Signals() };
  await takeTurn(platform, {
    wokenBy,
    concurrency,
    limits: { ...TURN_LIMITS, ...limits },
    wake: (reason, seconds) => sent.push(seconds ? `${reason} in ${seconds}` : reason),
  });
  return sent;
}

beforeAll(async () => {
  store = await createStore();
  opened = await openPlatform(
    readSettings({ ...store.env, ROLLYARD_LOG_LEVEL: "error" }),
    new AbortController().signal,
  );
  inference = await startInferenceServer();
  await send("PUT", "/v1/policies/remote", inference.policy);
});
beforeEach(async () => {
  inference.options = {};
  await opened.platform.db.execute(sql`truncate rollouts cascade`);
});
afterAll(async () => {
  await inference.close();
  await opened.close();
  await store.remove();
});

test("ends once the queue is empty, and wakes nobody for what it can hold", async () => {
  await enqueue(3);

  expect(await turn()).toEqual([]);
  expect(await statuses()).toEqual(["succeeded", "succeeded", "succeeded"]);
  expect(await turn()).toEqual([]);
});

test("wakes others when it fills up", async () => {
  await enqueue(3);

  expect((await turn({ concurrency: 2 })).slice(0, 2)).toEqual(["work", "work"]);
  expect(await statuses()).toEqual(["succeeded", "succeeded", "succeeded"]);
});

test.each([{ claimSeconds: 1 }, { claims: 1 }])(
  "at %j, wakes a successor and finishes only what it holds",
  async (limits) => {
    await enqueue(1);
    inference.options.answer = async () => {
      await sleep(1200);
      await enqueue(1);
      return "12";
    };

    expect((await turn({ limits })).filter((message) => message === "work")).toHaveLength(1);
    expect(await statuses()).toEqual(["succeeded", "queued"]);
  },
);

test("fails an attempt that would outlast the invocation, so that it cannot go on for ever", async () => {
  await enqueue(1);
  inference.options.answer = () => new Promise(() => {});
  await turn({ limits: { attemptSeconds: 0.2, claims: 1 } });

  expect(await rollouts()).toEqual([
    { status: "queued", failed_attempts: 1, cause: expect.stringContaining("over 0.2 s") },
  ]);
});

test("sets a timer for a delayed rollout, unless it is itself a timer that found nothing", async () => {
  await enqueue(1);
  const delay = (seconds: number) =>
    opened.platform.db.execute(
      sql`update rollouts set available_at = now() + ${`${seconds} s`}::text::interval`,
    );

  await delay(39);
  expect(await turn()).toEqual([expect.stringMatching(/^timer in 3\d$/)]);
  expect(await turn({ wokenBy: "timer" })).toEqual([]);
  await delay(600);
  expect(await turn()).toEqual([]);
});

test("leaves a rollout that needs ONNX Runtime, and wakes nobody for it", async () => {
  await enqueue(1);
  await opened.platform.db.execute(sql`update rollouts set needs = '["onnx"]'`);

  expect(await turn()).toEqual([]);
  expect(await statuses()).toEqual(["queued"]);
});

test("tells a connection that caches reads from one that does not", async () => {
  const { db } = opened.platform;
  const cache = new Map();
  const caching = {
    execute(statement) {
      const text = JSON.stringify(db.dialect.sqlToQuery(statement));
      if (!text.includes('"select ')) return db.execute(statement);
      if (!cache.has(text)) cache.set(text, Promise.resolve(db.execute(statement)));
      return cache.get(text);
    },
  };

  expect(await hasReadCache(db)).toBe(false);
  expect(await hasReadCache(caching)).toBe(true);
});
