import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { collect } from "../../clients/typescript/client.ts";
import { useApi } from "../helpers/api.ts";
import { eventually, holdAnswers } from "../helpers/control.ts";

const api = useApi();
const task = { prompt: "312" };
const traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

/** Puts the reward "traced", and returns the headers of the calls that it gets. */
async function recordWebhookHeaders(): Promise<IncomingHttpHeaders[]> {
  const seen: IncomingHttpHeaders[] = [];
  const server = createServer((request, response) => {
    seen.push(request.headers);
    response.end('{"scores": []}');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const secret = `whsec_${btoa("a secret of thirty-two characters")}`;
  await api.client.rewards.put("traced", { kind: "webhook", url, secret });
  return seen;
}

test("each reply has a request id: the caller's, if that is plain", async () => {
  const idOf = async (path: string, given?: string) => {
    const headers: Record<string, string> = given ? { "x-request-id": given } : {};
    return (await api.call("GET", path, { headers })).headers.get("x-request-id");
  };

  expect(await idOf("/v1/runs", "mine-1")).toBe("mine-1");
  expect(await idOf("/v1/runs", 'a"b')).toMatch(/^req_/);
  expect(await idOf("/v1/runs/none")).toMatch(/^req_/);
  expect(await idOf("/health")).not.toBe(await idOf("/health"));
});

test("liveness and readiness need no key", async () => {
  const statusOf = async (path: string) => (await api.call("GET", path, { key: null })).status;

  expect(await statusOf("/health")).toBe(200);
  expect(await statusOf("/health?probe=readiness")).toBe(200);
  expect(await statusOf("/health?probe=redy")).toBe(400);
});

test("webhooks get the trace of the request that caused them, unless it is malformed", async () => {
  const seen = await recordWebhookHeaders();
  const headers = { traceparent, tracestate: "vendor=1" };
  const body = { policy: "remote", task, rewards: ["traced"] };
  await api.call("POST", "/v1/rollouts?wait=30", { body, headers });
  await api.call("POST", "/v1/rewards/traced/score", { body: { task, response: "" }, headers });
  await api.call("POST", "/v1/rollouts?wait=30", { body, headers: { traceparent: "00-1-2-3" } });

  await api.call("PUT", "/v1/datasets/one", { body: JSON.stringify(task) });
  const run = { name: "traced", policy: "remote", dataset: "one", rewards: ["traced"] };
  await api.call("POST", "/v1/runs", { body: { ...run, rollouts_per_batch: 1 }, headers });
  await eventually(() => seen.length).toBeGreaterThan(3);
  await api.client.runs.cancel("traced");

  expect(seen.slice(0, 4).map((call) => call.traceparent)).toEqual([
    traceparent,
    traceparent,
    undefined,
    traceparent,
  ]);
  expect(seen[0].tracestate).toBe("vendor=1");
});

test("a project's metrics show its queue and runs; the operator's also the instance", async () => {
  const [{ name: project }] = await collect(api.client.projects.list());
  const release = holdAnswers(api.inference);
  await api.client.rollouts.create({ policy: "remote", task });
  await api.client.runs.create({ name: "fed", rollouts_per_batch: 1 });
  const scrape = async (key?: string): Promise<string> =>
    (await api.call("GET", "/metrics", { key })).body;

  await eventually(scrape).toContain(`rollyard_rollouts{project="${project}",state="running"} 1\n`);
  const [own, all] = [await scrape(), await scrape(api.operatorKey)];
  release();

  const waiting = `rollyard_run_waiting{project="${project}",run="fed",cause="rollouts"} 1\n`;
  expect(own).toContain(waiting);
  expect(own).not.toMatch(/project="default"|rollyard_request_seconds/);
  expect(all).toContain(waiting);
  expect(all).toContain(
    'rollyard_request_seconds_count{method="GET",route="/metrics",status="200"}',
  );
});
