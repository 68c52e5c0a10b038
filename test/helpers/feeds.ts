// Bodies for feeding a run.
import { encodeSafetensors } from "../../schemas/safetensors.ts";

export function fedTrajectory(reward: number | null, fields: object = {}) {
  return { tokens: [5, 9, 2], loss_mask: [0, 1, 1], logprobs: [0, -0.3, -0.1], reward, ...fields };
}

export function fedRollout(id: string, rewards: (number | null)[] = [1, 0], fields: object = {}) {
  return { id, trajectories: rewards.map((reward) => fedTrajectory(reward)), ...fields };
}

const DTYPES = { Int32Array: "I32", Float32Array: "F32", Uint8Array: "U8" };

/** `rollouts` is the JSON form's list without its arrays, or the text of it. */
export function safetensorsFeed(rollouts: unknown, arrays: Record<string, ArrayLike<number>>) {
  const tensors = Object.entries(arrays).map(([name, data]) => [
    name,
    { dtype: DTYPES[data.constructor.name], shape: [data.length], data },
  ]);
  const metadata = { rollouts: typeof rollouts === "string" ? rollouts : JSON.stringify(rollouts) };
  return encodeSafetensors({ tensors: new Map(tensors), metadata });
}

export const AS_SAFETENSORS = { "content-type": "application/x-safetensors" };
