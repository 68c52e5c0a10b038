import { expect, onTestFinished, test } from "vitest";
import { Client } from "../../../clients/typescript/client.ts";
import { eventually } from "../../helpers/control.ts";
import { startInferenceServer } from "../../helpers/inference-server.ts";
import { startTestServer } from "../../helpers/server.ts";
import { scoreByText, useWebhook } from "../../helpers/webhook-server.ts";

const webhook = useWebhook();

test("a saved rollout outlasts an outage of the blob store, and is not sampled again", async () => {
  const inference = await startInferenceServer({ answer: () => "5" });
  const server = await startTestServer();
  onTestFinished(() => Promise.all([server.close(), inference.close()]));
  const client = new Client(server);
  await client.policies.put("remote", inference.policy);
  await client.rewards.put("hook", webhook.reward);
  webhook.answer = (delivery) =>
    webhook.deliveries.length === 1 ? { status: 500 } : scoreByText(delivery);
  const { blobs } = server.platform;
  const { read } = blobs;
  let refusals = 0;
  blobs.read = async (range) => {
    if (refusals++ < 3) throw Object.assign(new Error("Refused."), { code: "ECONNREFUSED" });
    return read(range);
  };

  const { id } = await client.rollouts.create({
    policy: "remote",
    task: { prompt: "?" },
    rewards: ["hook"],
  });
  await eventually(() => refusals).toBeGreaterThan(3);

  expect((await client.rollouts.get(id, 60)).trajectories).toMatchObject([{ reward: 5 }]);
  expect(inference.completions).toHaveLength(1);
});
