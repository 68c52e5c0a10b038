import { encodeSafetensors, type Tensor } from "../../schemas/safetensors.ts";

export const SEQUENCE_TOKENS = 100_000;

/**
 * A safetensors feed of 1.7 MiB a rollout, each with two trajectories. Its tokens count up from 0,
 * unless `spoil` changes them.
 */
export function largeFeed(rolloutCount: number, spoil?: (tokens: Int32Array) => void): Uint8Array {
  const total = rolloutCount * 2 * SEQUENCE_TOKENS;
  const tokens = new Int32Array(total).map((_, index) => index);
  spoil?.(tokens);
  const offsets = new Int32Array(rolloutCount * 2 + 1).map((_, index) => index * SEQUENCE_TOKENS);
  const rollouts = Array.from({ length: rolloutCount }, (_, index) => ({
    id: `large-${index}`,
    trajectories: [{ reward: 0 }, { reward: 1 }],
  }));
  return encodeSafetensors({
    metadata: { rollouts: JSON.stringify(rollouts) },
    tensors: new Map<string, Tensor>([
      ["loss_mask", { dtype: "U8", shape: [total], data: new Uint8Array(total).fill(1) }],
      ["offsets", { dtype: "I32", shape: [offsets.length], data: offsets }],
      ["tokens", { dtype: "I32", shape: [total], data: tokens }],
      ["logprobs", { dtype: "F32", shape: [total], data: new Float32Array(total).fill(-1) }],
    ]),
  });
}
