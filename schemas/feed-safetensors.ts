// A feed as safetensors: the arrays of all sequences concatenated, with "offsets" between them.
// The metadata "rollouts" is the JSON form's list with those arrays left out.
import { z } from "zod";
import { Feed } from "./feed.ts";
import { invalid } from "./problem.ts";
import {
  type Dtype,
  decodeSafetensors,
  type Safetensors,
  SafetensorsError,
  type TensorData,
} from "./safetensors.ts";
import { parseJson, validate } from "./validate.ts";

const DTYPES: Record<string, Dtype> = {
  offsets: "I32",
  tokens: "I32",
  loss_mask: "U8",
  logprobs: "F32",
  policy_versions: "I32",
};

const Outline = z.array(
  z.looseObject({
    trajectories: z.array(z.looseObject({ sequences: z.array(z.looseObject({})).optional() })),
  }),
);

function decode(file: Uint8Array): Safetensors {
  try {
    return decodeSafetensors(file);
  } catch (error) {
    if (!(error instanceof SafetensorsError)) throw error;
    throw invalid(`The body is not safetensors: ${error.message}.`);
  }
}

function readArrays({ tensors }: Safetensors): Record<string, TensorData> {
  const arrays: Record<string, TensorData> = {};
  for (const [name, { dtype, data }] of tensors) {
    if (!Object.hasOwn(DTYPES, name)) {
      const known = Object.keys(DTYPES).join(", ");
      throw invalid(`Unknown tensor ${JSON.stringify(name)}; the known tensors are: ${known}.`);
    }
    if (dtype !== DTYPES[name]) throw invalid(`Tensor "${name}" must be ${DTYPES[name]}.`);
    arrays[name] = data;
  }
  return arrays;
}

export function decodeFeedSafetensors(file: Uint8Array): Feed {
  const decoded = decode(file);
  const source = 'The metadata "rollouts"';
  if (decoded.metadata.rollouts === undefined) {
    throw invalid(`${source} is missing. It is the JSON list of rollouts, without their arrays.`);
  }
  const rollouts = validate(Outline, parseJson(decoded.metadata.rollouts, source), source);
  const sequences = rollouts
    .flatMap((rollout) => rollout.trajectories)
    .flatMap((trajectory): object[] => trajectory.sequences ?? [trajectory]);

  const { offsets, ...arrays } = readArrays(decoded);
  if (offsets?.length !== sequences.length + 1 || offsets[0] !== 0) {
    const count = sequences.length + 1;
    throw invalid(`Tensor "offsets" must start at 0 and have ${count} values: sequences plus one.`);
  }
  if (offsets.some((offset, index) => offset < (offsets[index - 1] ?? 0))) {
    throw invalid('Tensor "offsets" must not decrease.');
  }
  for (const [name, values] of Object.entries(arrays)) {
    if (values.length !== offsets.at(-1)) {
      throw invalid(`Tensor "${name}" has ${values.length} values, not the last of "offsets".`);
    }
    sequences.forEach((sequence, index) => {
      Object.assign(sequence, { [name]: values.subarray(offsets[index], offsets[index + 1]) });
    });
  }
  return validate(Feed, { rollouts }, "The body");
}
