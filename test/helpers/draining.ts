// What SIGTERM must do to an instance, on each runtime that has signals.
import { expect, onTestFinished, test } from "vitest";
import { callApi } from "./api.ts";
import { createDeployment } from "./deployment.ts";
import { expectProblem } from "./problems.ts";
import { PATIENTLY } from "./runs.ts";
import type { Runtime } from "./runtime.ts";
import { startTestServer } from "./server.ts";
import { scoreByText, useWebhook, type WebhookAnswer } from "./webhook-server.ts";

export function testDraining(runtime: Runtime) {
  const webhook = useWebhook();

  /** An instance with one rollout that is sampled, and waits for its score until `score()`. */
  async function startScoring(drainSeconds: number) {
    const deployment = await createDeployment();
    const api = await deployment.start(runtime, { ROLLYARD_DRAIN_SECONDS: String(drainSeconds) });
    let score: () => void;
    webhook.answer = (delivery) =>
      new Promise<WebhookAnswer>((resolve) => {
        score = () => resolve(scoreByText(delivery));
      });
    deployment.inference.options.answer = () => "1";
    await api.client.policies.put("remote", deployment.inference.policy);
    await api.client.rewards.put("hook", webhook.reward);
    const request = { policy: "remote", task: { prompt: "q" }, rewards: ["hook"] };
    const { id } = await api.client.rollouts.create(request);
    await expect.poll(() => webhook.deliveries.length, PATIENTLY).toBe(1);
    return { deployment, api, id, score };
  }

  test("on SIGTERM, refuses new requests and finishes what is under way", async () => {
    const { deployment, api, score } = await startScoring(25);
    const upload = new TransformStream();
    const writer = upload.writable.getWriter();
    const uploaded = api.call("PUT", "/v1/datasets/slow", { body: upload.readable });
    // More than the sockets can hold, so the server has begun to read it.

    for (let mib = 0; mib < 12; mib++) await writer.write(new Uint8Array(2 ** 20).fill(0x20));

    const stopped = api.service.stop();
    await expect.poll(async () => (await api.call("GET", "/v1/runs")).status, PATIENTLY).toBe(503);
    const refusal = await api.call("GET", "/v1/runs");
    expectProblem(refusal, 503, "shutting_down");
    expect(refusal.headers.get("retry-after")).toBe("1");
    expect((await api.call("GET", "/health")).status).toBe(200);
    expect((await api.call("GET", "/health?probe=readiness")).status).toBe(503);

    score();
    await writer.write(new TextEncoder().encode('{"prompt": "last"}'));
    await writer.close();
    expect((await uploaded).body).toMatchObject({ tasks: 1 });
    await stopped;
    expect(await deployment.sql("select status, fence from rollouts")).toEqual([
      { status: "succeeded", fence: 1 },
    ]);
  });

  test("when the time is up, hands a rollout on with what it has sampled", async () => {
    const { deployment, api, id } = await startScoring(0.2);
    await api.service.stop();
    expect(await deployment.sql("select status, failed_attempts from rollouts")).toEqual([
      { status: "queued", failed_attempts: 0 },
    ]);

    webhook.answer = scoreByText;
    const env = { ROLLYARD_API_KEY: api.apiKey };
    const next = await startTestServer({ store: deployment.store, env });
    onTestFinished(next.close);
    const { body } = await callApi(next, "GET", `/v1/rollouts/${id}?wait=30`);
    expect(body).toMatchObject({ status: "succeeded", trajectories: [{ reward: 1 }] });
    expect(deployment.inference.completions).toHaveLength(1);
  });
}
