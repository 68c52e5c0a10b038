import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { collect } from "../../clients/typescript/client.ts";
import { useApi } from "../helpers/api.ts";
import { expectInvalid, expectProblem, succeed } from "../helpers/problems.ts";
import { jsonLines } from "../helpers/runs.ts";
import { WEBHOOK_SECRET } from "../helpers/webhook-server.ts";

const api = useApi();
const put = (path, body, headers = {}) => api.call("PUT", `/v1/${path}`, { body, headers });
const get = (path) => api.call("GET", `/v1/${path}`);
const webhook = () => ({ kind: "webhook", url: api.inference.url, secret: WEBHOOK_SECRET });

describe.each([
  ["policies", (variant) => ({ ...api.inference.policy, model: `model-${variant}` })],
  ["rewards", (variant) => ({ ...webhook(), max_attempts: variant })],
  ["datasets", (variant) => jsonLines(Array(variant).fill({ prompt: "2+2?" }))],
])("%s", (kind, contentOf) => {
  test("get a new version from new content only, and keep the old ones", async () => {
    const first = await succeed(put(`${kind}/versioned`, contentOf(1)));
    expect(first).toMatchObject({ name: "versioned", version: 1 });
    expect(await succeed(put(`${kind}/versioned`, contentOf(1)))).toEqual(first);
    const second = await succeed(put(`${kind}/versioned`, contentOf(2)));

    expect(second.version).toBe(2);
    expect(await succeed(get(`${kind}/versioned`))).toEqual(second);
    expect(await succeed(get(`${kind}/versioned?version=1`))).toEqual(first);
    expect((await succeed(get(kind))).data.filter(({ name }) => name === "versioned")).toEqual([
      second,
    ]);
    expectProblem(await get(`${kind}/versioned?version=3`), 404, "not_found", "versions 1 to 2");
  });

  test("get one version each from puts that race", async () => {
    const versionsOf = async (variants) => {
      const puts = variants.map((variant) => succeed(put(`${kind}/raced`, contentOf(variant))));
      return (await Promise.all(puts)).map(({ version }) => version).sort();
    };
    expect(await versionsOf([1, 1, 1])).toEqual([1, 1, 1]);
    expect(await versionsOf([2, 3, 4])).toEqual([2, 3, 4]);
  });

  test.each(["a%20b", "-a", "a%2Fb", "%C3%A9", "a".repeat(129)])(
    "cannot be named %s",
    async (name) => expectInvalid(await put(`${kind}/${name}`, contentOf(1)), "name", "letters"),
  );
});

test("the order of fields and spelled-out defaults are not new content", async () => {
  const { kind, url, secret } = webhook();
  await succeed(put("rewards/same", { kind, url, secret }));
  const again = { max_attempts: 10, timeout_seconds: 30, secret, url, kind };
  expect(await succeed(put("rewards/same", again))).toMatchObject({ version: 1 });
});

test("a new secret is a new version, and no reply shows either", async () => {
  const secrets = [WEBHOOK_SECRET, `whsec_${btoa("another secret, as long.")}`];
  const replies = [];
  for (const secret of secrets) replies.push(await put("rewards/hidden", { ...webhook(), secret }));
  replies.push(await get("rewards"), await get("rewards/hidden?version=1"));
  replies.push(await put("rewards/hidden", { ...webhook(), secret: `${WEBHOOK_SECRET}!` }));

  expect(replies.map(({ status }) => status)).toEqual([200, 200, 200, 200, 400]);
  expect(replies[1].body.version).toBe(2);
  const shown = JSON.stringify(replies.map(({ body }) => body));
  for (const secret of secrets) expect(shown).not.toContain(secret.slice(0, 10));
});

test.each([
  ["policies", { kind: "tgi" }, ["kind", "onnx"]],
  ["policies", { kind: "vllm", model: "m" }, ["urls: required"]],
  ["policies", { kind: "vllm", model: "m", urls: [] }, ["urls"]],
  ["policies", { kind: "vllm", model: "m", urls: ["host:8000"] }, ["urls[0]", "http"]],
  ["policies", { kind: "onnx", model: "m", modle: "m" }, ['"modle"', "kind, model"]],
  ["rewards", { kind: "webhook", url: "file:///score", secret: WEBHOOK_SECRET }, ["url", "http"]],
  ["rewards", { kind: "webhook", url: "http://a:b@localhost", secret: WEBHOOK_SECRET }, ["url"]],
  ["rewards", { kind: "webhook", url: "http://localhost", secret: "hunter2" }, ["secret", "whsec"]],
  ["rewards", {}, ["kind", "webhook"]],
])("%s refuse %j and store nothing", async (kind, body, phrases) => {
  expectInvalid(await put(`${kind}/refused`, body), ...phrases);
  expectProblem(await get(`${kind}/refused`), 404, "not_found", '"refused"');
});

describe("the built-in", () => {
  test("policy is demo, whose version 0 is the base", async () => {
    expect(await succeed(get("policies/demo"))).toMatchObject({ kind: "onnx", version: 1 });
    expect(await succeed(get("policies/demo/versions/0"))).toMatchObject({ format: "base" });
    expectProblem(await get("policies/demo/versions/1"), 404, "not_found");
  });

  test("dataset sorts digits", async () => {
    const [task] = (await succeed(get("datasets/demo/tasks?limit=1"))).data;
    expect([...task.messages[0].content].sort().join("")).toBe(task.answer);
  });

  test.each([
    ["4", " 4\n", 1],
    ["4", "4.0", 0],
    ["", "", 1],
    [undefined, "4", null],
  ])("reward exact compares %j with %j", async (answer, response, score) => {
    const body = { task: { prompt: "2+2?", answer }, response };
    const reply = await succeed(api.call("POST", "/v1/rewards/exact/score", { body }));
    expect(reply.score).toBe(score);
    expect(reply.feedback === null).toBe(score !== 0);
    expect(reply.error === null).toBe(score !== null);
  });
});

describe("a dataset", () => {
  const tasksOf = (name, version?) => collect(api.client.datasets.tasks(name, version));

  test("lists its tasks in order, with a prompt as one user message", async () => {
    const messages = [
      { role: "system", content: "Be brief." },
      { role: "user", content: "3+3?" },
    ];
    const rows = [
      { prompt: "2+2?", answer: "4" },
      { id: "mine", messages, metadata: { level: 2 }, topic: "sums" },
    ];
    expect(await succeed(put("datasets/sums", jsonLines(rows)))).toMatchObject({
      name: "sums",
      version: 1,
      tasks: 2,
    });
    expect(await tasksOf("sums")).toEqual([
      { id: "sums:0", messages: [{ role: "user", content: "2+2?" }], answer: "4", metadata: {} },
      { id: "mine", messages, answer: null, metadata: { level: 2, topic: "sums" } },
    ]);
  });

  test("shares no task id with another whose rows also start at 0", async () => {
    for (const name of ["left", "right"]) await succeed(put(`datasets/${name}`, { prompt: "a" }));
    const [[left], [right]] = [await tasksOf("left"), await tasksOf("right")];
    expect(left.id).not.toBe(right.id);
  });

  test("keeps text that Postgres cannot hold as it is", async () => {
    const text = "nul \0, half \ud83d, whole 😀, '); --";
    const task = { id: text, prompt: text, answer: text, metadata: { [text]: text } };
    await succeed(put("datasets/odd", task));
    const { prompt, ...rest } = task;
    expect(await tasksOf("odd")).toEqual([
      { ...rest, messages: [{ role: "user", content: text }] },
    ]);
  });

  test("is the same whether it is streamed, compressed or sent whole", async () => {
    const file = jsonLines(Array.from({ length: 2500 }, (_, index) => ({ prompt: `é${index}` })));
    const streamed = await succeed(put("datasets/long", new Blob([file]).stream()));

    expect(streamed).toMatchObject({ version: 1, tasks: 2500 });
    expect(await succeed(put("datasets/long", file))).toEqual(streamed);
    const compressed = put("datasets/long", gzipSync(file), { "content-encoding": "gzip" });
    expect(await succeed(compressed)).toEqual(streamed);
    const prompts = (await tasksOf("long")).map(({ messages }) => messages[0].content);
    expect(jsonLines(prompts.map((prompt) => ({ prompt })))).toBe(file);
  });

  test("of long tasks comes in shorter pages, with none left out", async () => {
    const rows = Array.from({ length: 5 }, (_, id) => ({ id, prompt: "x".repeat(3 * 2 ** 20) }));
    await succeed(put("datasets/wide", jsonLines(rows)));

    expect((await succeed(get("datasets/wide/tasks"))).next_cursor).not.toBeNull();
    expect((await tasksOf("wide")).map(({ id }) => id).join("")).toBe("01234");
  });

  test("stays as it was when the last line of a new file is broken", async () => {
    const before = await succeed(put("datasets/kept", { prompt: "old" }));
    const good = jsonLines(Array(30).fill({ prompt: "x".repeat(50_000) }));

    expectInvalid(await put("datasets/kept", `${good}\n\n{"prompt": "cut`), "Line 32");
    const cutShort = gzipSync(good).subarray(0, -9);
    expectInvalid(await put("datasets/kept", cutShort, { "content-encoding": "gzip" }), "body");
    expect(await succeed(get("datasets/kept"))).toEqual(before);
    expect(await tasksOf("kept")).toHaveLength(1);
  });

  test.each(["", "\n \n"])("is not made from %j", async (file) => {
    expectInvalid(await put("datasets/empty", file), "no tasks");
    expectProblem(await get("datasets/empty"), 404, "not_found");
  });
});

test("the recipes are listed with their parts and needs", async () => {
  const recipes = await collect(api.client.runs.recipes());
  for (const { name } of recipes) expect(name).toMatch(/^[a-z0-9]+(-[a-z0-9]+)*$/);
  expect(recipes.find(({ name }) => name === "grpo")).toMatchObject({
    parts: { generate: "independent", filter: ["group-normalize"] },
    needs: ["logprobs"],
  });
  expect(recipes.find(({ name }) => name === "dapo").options.clip_high).toBe(0.28);
});
