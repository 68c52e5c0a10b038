import { expect, test } from "vitest";
import { collect } from "../../clients/typescript/client.ts";
import type { PatchProject } from "../../schemas/project.ts";
import { uniqueName, useApi } from "../helpers/api.ts";
import { feedIds, holdAnswers } from "../helpers/control.ts";

const api = useApi();
const rollout = { policy: "remote", task: { prompt: "312" } };
const operator = () => api.client.with({ apiKey: api.operatorKey });

async function projectWith(settings: PatchProject) {
  const { name, key } = await operator().projects.create(uniqueName("limited"));
  const client = api.client.with({ apiKey: key });
  await client.policies.put("remote", api.inference.policy);
  const learnerKey = (await client.keys.create({ name: "gpu", scope: "learner" })).key;
  await operator().projects.patch(name, settings);
  return { name, key, client, learnerKey };
}

test("a project's admin sets its retention, and only the operator its limits", async () => {
  const { name, client } = await projectWith({ max_backlog: 5 });

  const changed = await client.projects.patch(name, { retention_days: 30 });
  await expect(client.projects.patch(name, { max_backlog: null })).rejects.toMatchObject({
    status: 403,
  });

  expect(changed).toMatchObject({ max_backlog: 5, retention_days: 30, requests_per_minute: null });
  expect(await collect(client.projects.list())).toEqual([changed]);
  expect(await client.projects.patch(name, {})).toEqual(changed);
  await expect(api.client.projects.get(name)).rejects.toMatchObject({ status: 404 });
});

test("requests past the rate get 429, and neither the learner nor another project does", async () => {
  const { name, key, learnerKey } = await projectWith({ requests_per_minute: 2 });
  const listRuns = (key: string) => api.call("GET", "/v1/runs", { key });

  const answers = await Promise.all(Array.from({ length: 6 }, () => listRuns(key)));

  const refused = answers.filter(({ status }) => status !== 200);
  expect(refused.map(({ status }) => status)).toEqual([429, 429, 429, 429]);
  expect(refused[0].body.code).toBe("rate_limited");
  expect(refused[0].headers.get("retry-after")).toBe("30");
  expect((await listRuns(learnerKey)).status).toBe(200);
  expect((await listRuns(api.apiKey)).status).toBe(200);
  await operator().projects.patch(name, { requests_per_minute: null });
  expect((await listRuns(key)).status).toBe(200);
});

test("rollouts past the backlog get 429, however many ask at once, until some finish", async () => {
  const { key, client } = await projectWith({ max_backlog: 3 });
  const release = holdAnswers(api.inference);
  const request = () => api.call("POST", "/v1/rollouts", { key, body: rollout });

  const answers = await Promise.all(Array.from({ length: 8 }, request));

  const accepted = answers.filter(({ status }) => status === 202);
  const refused = answers.filter(({ body }) => body.code === "backlog_full");
  expect([accepted.length, refused.length]).toEqual([3, 5]);
  expect(Number(refused[0].headers.get("retry-after"))).toBeGreaterThan(0);
  const run = client.runs.create({ name: "more", rollouts_per_batch: 1 });
  await expect(run).rejects.toMatchObject({ status: 429 });
  release();
  await client.rollouts.get(accepted[0].body.id, 30);
  expect((await client.rollouts.complete(rollout)).status).toBe("succeeded");
});

test("a feeder is held back by batches that wait, but can always fill one", async () => {
  const { key, client } = await projectWith({ max_backlog: 1 });
  await client.runs.create({ name: "fed", rollouts_per_batch: 3 });
  for (const id of ["a", "b", "c"]) await feedIds(client, "fed", [id]);
  await expect(feedIds(client, "fed", ["d"])).rejects.toMatchObject({ code: "backlog_full" });

  const post = async (path: string, body: object) =>
    (await api.call("POST", path, { key, body })).body;
  const { lease } = await post("/v1/runs/fed/lease", { learner: "gpu" });
  const batch = await post("/v1/runs/fed/batches", { lease });
  await post(`/v1/batches/${batch.id}/ack`, { lease });

  expect((await feedIds(client, "fed", ["d"])).accepted).toBe(1);
});
