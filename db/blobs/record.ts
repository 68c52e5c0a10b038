// A rollout's record: its messages and token arrays, as a safetensors file within a blob.
import { decodeSafetensors, encodeSafetensors, type Tensor } from "../../schemas/safetensors.ts";
import type { FinishReason } from "../../schemas/sampling.ts";
import type { Sequence } from "../../schemas/sequence.ts";
import type { Message } from "../../schemas/task.ts";

const FORMAT = "rollyard-rollout/1";

export interface RecordedTrajectory {
  id: string;
  parent_id: string | null;
  text: string;
  messages: Message[];
  finish_reason: FinishReason;
  error: string | null;
  sequences: Sequence[];
}

type TrajectoryOutline = Omit<RecordedTrajectory, "sequences"> & {
  sequences: Omit<Sequence, "tokens" | "logprobs">[];
};

function outlineOf(trajectory: RecordedTrajectory): TrajectoryOutline {
  const { id, parent_id, text, messages, finish_reason, error } = trajectory;
  const sequences = trajectory.sequences.map(({ tokens, logprobs, ...rest }) => rest);
  return { id, parent_id, text, messages, finish_reason, error, sequences };
}

export function encodeRecord(trajectories: RecordedTrajectory[]): Uint8Array {
  const sequences = trajectories.flatMap((trajectory) => trajectory.sequences);
  const total = sequences.reduce((sum, { tokens }) => sum + tokens.length, 0);
  const tokens = new Int32Array(total);
  const logprobs = new Float32Array(total);
  let offset = 0;
  for (const sequence of sequences) {
    tokens.set(sequence.tokens, offset);
    logprobs.set(sequence.logprobs, offset);
    offset += sequence.tokens.length;
  }
  return encodeSafetensors({
    tensors: new Map<string, Tensor>([
      ["tokens", { dtype: "I32", shape: [total], data: tokens }],
      ["logprobs", { dtype: "F32", shape: [total], data: logprobs }],
    ]),
    metadata: { format: FORMAT, trajectories: JSON.stringify(trajectories.map(outlineOf)) },
  });
}

export function decodeRecord(bytes: Uint8Array): RecordedTrajectory[] {
  const { tensors, metadata } = decodeSafetensors(bytes);
  if (metadata.format !== FORMAT || metadata.trajectories === undefined) {
    throw new Error(`A rollout is stored as "${metadata.format}". Upgrade Rollyard to read it.`);
  }
  const tokens = tensors.get("tokens")?.data as Int32Array;
  const logprobs = tensors.get("logprobs")?.data as Float32Array;
  const outlines: TrajectoryOutline[] = JSON.parse(metadata.trajectories);
  let end = 0;
  return outlines.map((outline) => ({
    ...outline,
    sequences: outline.sequences.map((sequence) => {
      const start = end;
      end += sequence.spans.reduce((sum, span) => sum + span.length, 0);
      return {
        ...sequence,
        tokens: tokens.subarray(start, end),
        logprobs: logprobs.subarray(start, end),
      };
    }),
  }));
}
