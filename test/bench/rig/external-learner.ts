// A learner that does no arithmetic, and makes the calls of one that serves its weights itself.
import type { Client } from "../../../clients/typescript/client.ts";

const CHECKPOINT_EVERY = 5;
const BATCH_WAIT_SECONDS = 20;

export async function pretendToLearn(
  client: Client,
  name: string,
  batches: "replay" | "resample" = "replay",
): Promise<void> {
  const { learning } = client;
  const run = await client.runs.get(name);
  if (run.status !== "running") return;
  const { lease, checkpoint } = await learning.lease(name, { learner: "benchmark" });
  let stepsDone = checkpoint?.steps_done ?? 0;
  await learning.rewind(name, { lease, steps_done: stepsDone, batches });

  while (stepsDone < (run.steps ?? Infinity)) {
    const batch = await learning.batch(name, { lease, step: stepsDone }, BATCH_WAIT_SECONDS);
    if (!batch) continue;
    await learning.batchData(batch.id);
    const progress = { lease, steps_done: ++stepsDone };
    if (run.policy !== null) await learning.publish(name, { ...progress, format: "external" });
    if (stepsDone % CHECKPOINT_EVERY === 0) {
      await learning.checkpoint(name, { ...progress, uri: `step-${stepsDone}` });
    }
    await learning.ack(batch.id, { lease });
  }
}
