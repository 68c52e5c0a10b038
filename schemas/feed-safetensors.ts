// A feed as safetensors: the arrays of all sequences concatenated, with "offsets" between them.
// The metadata "rollouts" is the JSON form's list with those arrays left out.
import { z } from "zod";
import type { ByteSource } from "./bytes.ts";
import { type FedRollout, Feed } from "./feed.ts";
import { checkFeedSize, checkMaskChanges } from "./feed-limits.ts";
import { formatBytes, LIMITS } from "./limits.ts";
import { invalid, Problem } from "./problem.ts";
import {
  type Dtype,
  LENGTH_PREFIX_BYTES,
  parseHeader,
  readHeaderLength,
  SafetensorsError,
  type SafetensorsHeader,
  type TensorData,
  type TensorEntry,
  toTensor,
} from "./safetensors.ts";
import { parseJson, validate } from "./validate.ts";

/** About how many tokens are in memory at once. A rollout is never split. */
const TOKENS_PER_PART = 2 ** 19;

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

/** One tensor, read a stretch of values at a time. */
interface Column {
  length: number;
  read(start: number, end: number): Promise<TensorData>;
}

async function readHeader(file: ByteSource): Promise<SafetensorsHeader & { dataStart: number }> {
  try {
    const prefix = await file.read(0, Math.min(file.size, LENGTH_PREFIX_BYTES));
    const length = readHeaderLength(prefix, file.size);
    if (length > LIMITS.jsonBodyBytes) {
      const limit = formatBytes(LIMITS.jsonBodyBytes);
      throw new Problem(413, "body_too_large", `The header is over ${limit}. Send fewer rollouts.`);
    }
    const dataStart = LENGTH_PREFIX_BYTES + length;
    const json = await file.read(LENGTH_PREFIX_BYTES, length);
    return { ...parseHeader(json, file.size - dataStart), dataStart };
  } catch (error) {
    if (!(error instanceof SafetensorsError)) throw error;
    throw invalid(`The body is not safetensors: ${error.message}.`);
  }
}

function columnOf(file: ByteSource, dataStart: number, name: string, entry: TensorEntry): Column {
  if (!Object.hasOwn(DTYPES, name)) {
    const known = Object.keys(DTYPES).join(", ");
    const given = JSON.stringify(name.slice(0, 64));
    throw invalid(`Unknown tensor ${given}; the known tensors are: ${known}.`);
  }
  if (entry.dtype !== DTYPES[name]) throw invalid(`Tensor "${name}" must be ${DTYPES[name]}.`);
  const width = entry.dtype === "U8" ? 1 : 4;
  const length = entry.shape.reduce((product, extent) => product * extent, 1);
  const [first, last] = entry.data_offsets;
  if (length * width !== last - first) {
    throw invalid(`Tensor "${name}" does not have the size that its shape gives.`);
  }
  return {
    length,
    async read(start, end) {
      const bytes = await file.read(dataStart + first + start * width, (end - start) * width);
      return toTensor(name, { ...entry, shape: [end - start] }, bytes).data;
    },
  };
}

function sequencesOf(rollouts: { trajectories: { sequences?: object[] }[] }[]): object[] {
  return rollouts
    .flatMap((rollout) => rollout.trajectories)
    .flatMap((trajectory) => trajectory.sequences ?? [trajectory]);
}

/** Gives each sequence empty arrays, and so lets go of any that it had. */
function clearArrays(sequences: object[], names: string[]): void {
  const empty = Object.fromEntries(names.map((name) => [name, []]));
  for (const sequence of sequences) Object.assign(sequence, empty);
}

function parseOutline(json: string | undefined, arrayNames: string[]): FedRollout[] {
  const source = 'The metadata "rollouts"';
  if (json === undefined) {
    throw invalid(`${source} is missing. It is the JSON list of rollouts, without their arrays.`);
  }
  const rollouts = validate(Outline, parseJson(json, source), source);
  clearArrays(sequencesOf(rollouts), arrayNames);
  return validate(Feed, { rollouts }, "The body").rollouts;
}

async function readOffsets(column: Column | undefined, count: number): Promise<TensorData> {
  const offsets = column?.length === count ? await column.read(0, count) : undefined;
  if (offsets?.[0] !== 0) {
    throw invalid(`Tensor "offsets" must start at 0 and have ${count} values: sequences plus one.`);
  }
  if (offsets.some((offset, index) => offset < (offsets[index - 1] ?? 0))) {
    throw invalid('Tensor "offsets" must not decrease.');
  }
  return offsets;
}

/** Consecutive rollouts, each lot with the offsets of its sequences. */
function* inParts(
  rollouts: FedRollout[],
  offsets: TensorData,
): Generator<[FedRollout[], number[]]> {
  let part: FedRollout[] = [];
  let first = 0;
  let end = 0;
  for (const rollout of rollouts) {
    part.push(rollout);
    end += sequencesOf([rollout]).length;
    const tokens = (offsets[end] ?? 0) - (offsets[first] ?? 0);
    if (tokens < TOKENS_PER_PART && end < offsets.length - 1) continue;
    yield [part, Array.from(offsets.subarray(first, end + 1))];
    part = [];
    first = end;
  }
}

/** The feed's rollouts, a few at a time. Those of one part lose their arrays when the next is read. */
export async function* readFeedSafetensors(file: ByteSource): AsyncGenerator<FedRollout[]> {
  const { entries, metadata, dataStart } = await readHeader(file);
  const columns = [...entries].map(([name, entry]) => [
    name,
    columnOf(file, dataStart, name, entry),
  ]);
  const { offsets: offsetsColumn, ...arrays }: Record<string, Column> = Object.fromEntries(columns);
  const rollouts = parseOutline(metadata.rollouts, Object.keys(arrays));
  const offsets = await readOffsets(offsetsColumn, sequencesOf(rollouts).length + 1);
  for (const [name, { length }] of Object.entries(arrays)) {
    if (length === offsets.at(-1)) continue;
    throw invalid(`Tensor "${name}" has ${length} values, not the last of "offsets".`);
  }
  let next = 0;
  checkFeedSize(rollouts, () => (offsets[++next] ?? 0) - (offsets[next - 1] ?? 0));

  let position = 0;
  for (const [part, bounds] of inParts(rollouts, offsets)) {
    const sequences = sequencesOf(part);
    const [start = 0] = bounds;
    const within = bounds.map((offset) => offset - start);
    for (const [name, column] of Object.entries(arrays)) {
      const values = await column.read(start, bounds.at(-1) ?? start);
      sequences.forEach((sequence, index) => {
        Object.assign(sequence, { [name]: values.subarray(within[index], within[index + 1]) });
      });
    }
    for (const rollout of part) checkMaskChanges(rollout, position++);
    yield part;
    clearArrays(sequences, Object.keys(arrays));
  }
}
