import { afterEach, describe, expect, it, vi } from "vitest";
import {
  Client,
  type ClientOptions,
  collect,
  Problem,
} from "../../../clients/typescript/client.ts";

type Answer = (request: Request) => Response | Promise<Response>;

/** A client whose requests get the given answers in turn, and the last one from then on. */
function scripted(
  answers: Answer[],
  options: Partial<ClientOptions> = {},
): { client: Client; requests: Request[] } {
  const requests: Request[] = [];
  const client = new Client({
    url: "http://rollyard.test/prefix/",
    apiKey: "key",
    fetch: async (url, init) => {
      const request = new Request(url, init);
      const answer = answers[Math.min(requests.length, answers.length - 1)] as Answer;
      requests.push(request);
      return answer(request);
    },
    ...options,
  });
  return { client, requests };
}

const json =
  (body: unknown): Answer =>
  () =>
    Response.json(body);
const refusal =
  (status: number, headers?: HeadersInit): Answer =>
  () =>
    Response.json(new Problem(status, "refused", "Because."), { status, headers });
const networkError: Answer = () => {
  throw new TypeError("fetch failed", { cause: new Error("connection refused") });
};
const brokenBody: Answer = () =>
  new Response(new ReadableStream({ pull: (stream) => stream.error(new TypeError("terminated")) }));

/** Settles `call` with the waits between its attempts skipped. */
async function fastForward<T>(call: () => Promise<T>): Promise<T> {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  let isSettled = false;
  const result = call();
  void Promise.allSettled([result]).then(() => {
    isSettled = true;
  });
  while (!isSettled) await vi.advanceTimersToNextTimerAsync();
  return result;
}

afterEach(() => {
  vi.useRealTimers();
});

describe("retries", () => {
  it("outlast network errors, broken bodies, 429 and 5xx under one idempotency key", async () => {
    const failures = [networkError, brokenBody, refusal(429), refusal(503)];
    const { client, requests } = scripted([...failures, json({ name: "r" })]);
    const create = () => client.runs.create({ name: "r", rollouts_per_batch: 1 });
    expect(await fastForward(create)).toEqual({ name: "r" });
    await create();

    const keys = requests.map(({ headers }) => headers.get("idempotency-key"));
    expect(keys).toHaveLength(6);
    expect(new Set(keys.slice(0, 5)).size).toBe(1);
    expect(keys[5]).not.toBe(keys[0]);
  });

  it("send a streamed body whole each time", async () => {
    const { client, requests } = scripted([refusal(500), json({})]);
    await fastForward(() => client.files.upload("r", () => new Blob(["weights"]).stream()));
    expect(await Promise.all(requests.map((sent) => sent.text()))).toEqual(["weights", "weights"]);
  });

  it("wait as long as Retry-After asks", async () => {
    const startedAt = Date.now();
    const { client } = scripted([refusal(429, { "retry-after": "20" }), json({})]);
    await fastForward(() => client.runs.get("r"));
    expect(Date.now() - startedAt).toBeGreaterThanOrEqual(20_000);
  });

  it("end after retrySeconds, with the cause", async () => {
    const outage = [...Array<Answer>(50).fill(networkError), json({ name: "r" })];
    const { client } = scripted(outage, { retrySeconds: 10 });
    await expect(fastForward(() => client.runs.get("r"))).rejects.toMatchObject({
      code: "unreachable",
      message: expect.stringContaining("connection refused"),
    });
    const patient = client.with({ retrySeconds: Infinity });
    expect(await fastForward(() => patient.runs.get("r"))).toEqual({ name: "r" });
  });

  it("end with the signal's reason", async () => {
    const stop = new AbortController();
    const { client, requests } = scripted([refusal(503, { "retry-after": "3600" })], {
      retrySeconds: Infinity,
      signal: stop.signal,
      onRetry: () => stop.abort(new Error("enough")),
    });
    await expect(client.runs.get("r")).rejects.toThrow("enough");
    expect(requests).toHaveLength(1);
  });

  it("leave a refusal alone", async () => {
    const { client, requests } = scripted([refusal(409)]);
    const error = await client.runs.get("r").catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(Problem);
    expect(error).toMatchObject({ status: 409, code: "refused", message: "Because." });
    expect(requests).toHaveLength(1);
  });
});

it.each([200, 404])("says when a %i does not come from Rollyard", async (status) => {
  const { client } = scripted([() => new Response("<html>", { status })]);
  await expect(client.runs.get("r")).rejects.toMatchObject({ code: "unexpected_reply" });
});

it("keeps the URL's prefix and escapes names", async () => {
  const { client, requests } = scripted([json({})]);
  await client.runs.rollout("r", "a/b?c");
  expect(requests[0]?.url).toBe("http://rollyard.test/prefix/v1/runs/r/rollouts/a%2Fb%3Fc");
  expect(requests[0]?.headers.get("authorization")).toBe("Bearer key");
});

it("fetches a page only when it is needed", async () => {
  const first = json({ data: [1, 2], next_cursor: "2" });
  const { client, requests } = scripted([first, first, json({ data: [3], next_cursor: null })]);
  expect(await collect(client.runs.list(), 2)).toEqual([1, 2]);
  expect(await collect(client.runs.list())).toEqual([1, 2, 3]);
  const cursors = requests.map(({ url }) => new URL(url).searchParams.get("cursor"));
  expect(cursors).toEqual([null, null, "2"]);
});

it("refuses a URL or key that cannot work", () => {
  expect(() => new Client({ url: "localhost:8787", apiKey: "key" })).toThrow(/not a server's URL/);
  expect(() => new Client({ url: "http://rollyard.test", apiKey: "a\nb" })).toThrow(/API key/);
});
