// `npm run bench -- limits` times these and heavier requests, on a server with a capped heap.
import { gzipSync } from "node:zlib";
import { Agent, setGlobalDispatcher } from "undici";
import { beforeAll, describe, expect, test } from "vitest";
import { useApi } from "../helpers/api.ts";
import { AS_SAFETENSORS, fedRollout } from "../helpers/feeds.ts";
import { feedOfLengths, MIB, PAST_A_LIMIT, sendHeavy } from "../helpers/heavy-requests.ts";
import { expectProblem, succeed } from "../helpers/problems.ts";
import { TestRun } from "../helpers/runs.ts";

// Building a body blocks this process, and meanwhile the server may close an idle connection.
setGlobalDispatcher(new Agent({ keepAliveTimeout: 500, keepAliveMaxTimeout: 500 }));

const api = useApi();
let run: TestRun;
beforeAll(async () => {
  run = await TestRun.start(api, { name: "fed" });
});

test.each(PAST_A_LIMIT)("$name is refused, and leaves nothing", async (request) => {
  const answer = await sendHeavy(api, request, request.body?.());

  const code = request.status === 413 ? "body_too_large" : "invalid_request";
  expectProblem(answer, request.status, code, request.detail);
  expect(await run.list("/rollouts")).toEqual([]);
  expectProblem(await api.call("GET", "/v1/datasets/heavy"), 404, "not_found");
});

describe("what is at a limit is taken:", () => {
  const score = (body, headers = {}) =>
    succeed(api.call("POST", "/v1/rewards/exact/score", { body, headers }));
  const scorable = (metadata = "{}") =>
    `{"response": "a", "task": {"prompt": "a", "answer": "a", "metadata": ${metadata}}}`;

  test("16 MiB of JSON, compressed or not", async () => {
    const body = scorable().padEnd(16 * MIB);
    expect((await score(body)).score).toBe(1);
    expect((await score(gzipSync(body), { "content-encoding": "gzip" })).score).toBe(1);
  });

  test("64 levels", async () => {
    const body = scorable(`{"a": ${"[".repeat(61)}${"]".repeat(61)}}`);
    expect((await score(body)).score).toBe(1);
  });

  test("1,024 trajectories, fed or sampled", async () => {
    const fed = await TestRun.start(api);
    await succeed(fed.feed(fedRollout("wide", Array(1024).fill(1))));
    expect((await fed.batch()).trajectory_count).toBe(1024);

    api.inference.options.answer = () => "";
    const request = { policy: "remote", task: { prompt: "a" }, n: 1024 };
    expect((await api.client.rollouts.complete(request)).trajectories).toHaveLength(1024);
  });

  test("262,144 tokens", async () => {
    const fed = await TestRun.start(api);
    const options = { body: feedOfLengths([262_144]), headers: AS_SAFETENSORS };
    await succeed(api.call("POST", `${fed.path}/rollouts`, options));
    expect((await succeed(fed.post("/batches"))).loss_tokens).toBe(262_144);
  });
});
