// Small pieces for tests that steer runs and rollouts.
import { expect } from "vitest";
import type { Client } from "../../clients/typescript/client.ts";
import type { InferenceServer } from "./inference-server.ts";

export function eventually<T>(read: () => T | Promise<T>) {
  return expect.poll(read, { timeout: 30_000, interval: 50 });
}

/** Keeps the server from answering until the returned function is called. */
export function holdAnswers(inference: InferenceServer): () => void {
  let release!: () => void;
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  inference.options.answer = () => released.then(() => "123");
  return release;
}

/** Feeds one rollout for each id. */
export function feedIds(client: Client, run: string, ids: string[], step = 0) {
  const trajectories = [0, 1].map((reward) => ({
    tokens: [5, 9],
    loss_mask: [0, 1],
    logprobs: [0, -0.5],
    reward,
  }));
  return client.runs.feed(run, { rollouts: ids.map((id) => ({ id, step, trajectories })) });
}
