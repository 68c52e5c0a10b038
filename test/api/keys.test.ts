import { describe, expect, test } from "vitest";
import { uniqueName, useApi } from "../helpers/api.ts";
import { fedRollout } from "../helpers/feeds.ts";
import { expectInvalid, expectProblem, succeed } from "../helpers/problems.ts";
import { createProject } from "../helpers/route-examples.ts";
import { TestRun } from "../helpers/runs.ts";

const api = useApi();

test("a key is shown once, works at once, and stops at once when it is revoked", async () => {
  const { key, ...listed } = await api.client.keys.create({ name: "dashboard", scope: "read" });
  const statusWithKey = async () => (await api.call("GET", "/v1/runs", { key })).status;

  expect((await succeed(api.call("GET", "/v1/keys"))).data).toContainEqual(listed);
  expect(await statusWithKey()).toBe(200);
  const revoked = await api.client.keys.revoke(listed.id);
  expect(revoked).toEqual({ ...listed, revoked_at: expect.any(String) });
  expect(await statusWithKey()).toBe(401);
  expect(await api.client.keys.revoke(listed.id)).toEqual(revoked);
});

test.each([
  ["bearer  KEY", 200],
  ["KEY", 401],
  ["Basic KEY", 401],
  ["Bearer", 401],
  ["Bearer KEYx", 401],
])("Authorization: %s gives %i", async (form, status) => {
  const headers = { authorization: form.replace("KEY", api.apiKey) };
  expect((await api.call("GET", "/v1/runs", { headers })).status).toBe(status);
});

test("a project has a name of its own, and an admin key", async () => {
  const options = { body: { name: uniqueName("team") }, key: api.operatorKey };
  const project = await succeed(api.call("POST", "/v1/projects", options));

  expect(project).toEqual({ name: options.body.name, key: expect.any(String) });
  const { data } = await succeed(api.call("GET", "/v1/keys", { key: project.key }));
  expect(data).toMatchObject([{ scope: "admin" }]);
  expectProblem(await api.call("POST", "/v1/projects", options), 409, "name_taken", "name");
});

describe("an Idempotency-Key", () => {
  const post = (caller, path, body, key) =>
    caller.call("POST", path, { body, headers: { "idempotency-key": key } });

  test("makes one rollout of requests that race, whatever each waits", async () => {
    const body = { policy: "remote", task: { prompt: "once" } };
    const requests = [0, 30, 30].map((wait) =>
      post(api, `/v1/rollouts?wait=${wait}`, body, "race"),
    );
    const ids = (await Promise.all(requests.map(succeed))).map(({ id }) => id);

    expect(new Set(ids).size).toBe(1);
    expect(api.inference.completions).toHaveLength(1);
  });

  test("does not feed rollouts that have no id twice", async () => {
    const run = await TestRun.start(api);
    const body = { rollouts: [fedRollout(undefined)] };
    for (const key of ["feed", "feed", "another"]) {
      await succeed(post(api, `${run.path}/rollouts`, body, key));
    }
    expect(await run.list("/rollouts")).toHaveLength(2);
  });

  test("is refused with another body or path", async () => {
    const body = { name: "first", scope: "read" };
    await succeed(post(api, "/v1/keys", body, "used"));
    for (const answer of [
      await post(api, "/v1/keys", { ...body, name: "second" }, "used"),
      await post(api, "/v1/runs", { name: "first", rollouts_per_batch: 1 }, "used"),
    ]) {
      expectProblem(answer, 409, "idempotency_key_reused", "Idempotency-Key");
    }
  });

  test("is not used up by a request that was refused", async () => {
    const taken = { name: (await TestRun.start(api)).name, rollouts_per_batch: 1 };
    expectProblem(await post(api, "/v1/runs", taken, "retry"), 409, "name_taken");
    expect((await post(api, "/v1/runs", { ...taken, name: "free" }, "retry")).status).toBe(201);
  });

  test("belongs to one project", async () => {
    const body = { name: "ci", scope: "admin" };
    const ours = await succeed(post(api, "/v1/keys", body, "shared"));
    const theirs = await succeed(post(await createProject(api), "/v1/keys", body, "shared"));
    expect(theirs.key).not.toBe(ours.key);
  });

  test("gives a weaker key no reply that it could not have had", async () => {
    const body = { name: "strong", scope: "admin" };
    await succeed(post(api, "/v1/keys", body, "guessed"));
    const { key } = await api.client.keys.create({ name: "weak", scope: "write" });
    const options = { body, key, headers: { "idempotency-key": "guessed" } };
    expectProblem(await api.call("POST", "/v1/keys", options), 403, "forbidden");
  });

  test("has at most 255 characters", async () => {
    const answer = await post(api, "/v1/keys", { name: "a", scope: "read" }, "k".repeat(256));
    expectInvalid(answer, "Idempotency-Key", "255");
  });
});
