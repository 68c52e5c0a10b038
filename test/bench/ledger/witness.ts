// Fills a ledger from what passes between a learner and the platform.
import { createHash } from "node:crypto";
import { type Client, collect } from "../../../clients/typescript/client.ts";
import { type BatchSequence, decodeBatchSafetensors } from "../../../schemas/batch-data.ts";
import type { Batch, PolicyVersion, RewindRequest } from "../../../schemas/learner.ts";
import type { RolloutSummary } from "../../../schemas/rollout.ts";
import { type Answer, type Call, type Gateway, jsonOf } from "../rig/gateway.ts";
import type { Statement } from "./audit.ts";
import type { Ledger } from "./ledger.ts";

export interface WitnessOptions {
  run: string;
  ledger: Ledger;
  fingerprintOf(sequence: BatchSequence): string;
  /** Its sequences come from no version that the platform knows. */
  isFed?: boolean;
}

function digestOf(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("base64url");
}

function versionsOf(sequence: { policy_versions: Iterable<number> }): number[] {
  return [...new Set(sequence.policy_versions)].filter((version) => version >= 0);
}

/** Returns the function that tells whether a call is about this run or one of its batches. */
export function witness(gateway: Gateway, options: WitnessOptions): (call: Call) => boolean {
  const { run, ledger, fingerprintOf, isFed } = options;
  const stepsByBatch = new Map<string, number>();

  const noteData = (id: string, step: number, { body }: Answer): void => {
    const sequences = decodeBatchSafetensors(new Uint8Array(body)).map((sequence) => ({
      rolloutId: sequence.rollout_id,
      trajectoryId: sequence.trajectory_id,
      fingerprint: fingerprintOf(sequence),
      versions: isFed ? [] : versionsOf(sequence),
    }));
    ledger.delivered({ id, step, digest: digestOf(body), sequences });
  };

  gateway.onAnswer((call: Call, answer: Answer) => {
    if (answer.status !== 200 && answer.status !== 201) return;
    const batchId = /^\/v1\/batches\/(.+)\/data$/.exec(call.path)?.[1] ?? "";
    const step = stepsByBatch.get(batchId);
    if (step !== undefined) {
      noteData(batchId, step, answer);
    } else if (call.path === `/v1/runs/${run}/batches`) {
      const batch = jsonOf<Batch>(answer);
      stepsByBatch.set(batch.id, batch.step);
    } else if (call.path === `/v1/runs/${run}/versions` && call.method === "POST") {
      const { steps_done } = jsonOf<{ steps_done: number }>(call);
      ledger.published(jsonOf<PolicyVersion>(answer).version, steps_done);
    } else if (call.path === `/v1/runs/${run}/rewind`) {
      const { steps_done, batches } = jsonOf<RewindRequest>(call);
      ledger.rewound(steps_done, batches);
    }
  });

  return ({ path }) => {
    const [, , collection, id = ""] = path.split("/");
    return collection === "runs" ? id === run : stepsByBatch.has(id);
  };
}

const LEFT_OUT = ["pending", "stale", "filtered", "unscored", "failed"] as const;

function excuseFor({ disposition, steps_done, error }: RolloutSummary): string {
  return `${disposition}, from weights of step ${steps_done}${error ? `: ${error}` : ""}`;
}

export async function statementOf(client: Client, run: string): Promise<Statement> {
  const abandoned = await collect(client.runs.rollouts(run, { disposition: "abandoned" }));
  const leftOut = await Promise.all(
    LEFT_OUT.map((disposition) => collect(client.runs.rollouts(run, { disposition }))),
  );
  const versions = await collect(client.runs.versions(run));
  return {
    abandoned: new Set(abandoned.map(({ id }) => id)),
    excuses: new Map(leftOut.flat().map((rollout) => [rollout.id, excuseFor(rollout)])),
    stepsDone: new Map(versions.map(({ version, steps_done }) => [version, steps_done])),
  };
}
