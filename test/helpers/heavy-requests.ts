// Requests at and past the API's limits, for a project with a fed run named "fed".
import { gzipSync } from "node:zlib";
import { concatBytes } from "../../schemas/bytes.ts";
import type { Answer } from "./api.ts";
import { AS_SAFETENSORS, fedTrajectory, safetensorsFeed } from "./feeds.ts";

export const MIB = 2 ** 20;
export const FEED = "POST /v1/runs/fed/rollouts";
export const DATASET = "PUT /v1/datasets/heavy";
const ROLLOUT = "POST /v1/rollouts";
const GZIP = { "content-encoding": "gzip" };

export interface HeavyRequest {
  name: string;
  /** The method and the path. */
  to: string;
  headers?: Record<string, string>;
  body?: () => string | Uint8Array | ReadableStream;
  status: number;
  detail?: string;
}

export const repeated = (item: string, count: number) => `${`${item},`.repeat(count - 1)}${item}`;

/** As many of `item` as fit in a JSON body, between `before` and `after`. */
export function filledWith(item: string, before: string, after: string, bytes = 16 * MIB) {
  const count = Math.floor((bytes - before.length - after.length) / (item.length + 1));
  return before + repeated(item, count) + after;
}

/** One trajectory for each of `lengths`, all in one rollout or each in its own. */
export function feedOfLengths(lengths: number[], { together = false, maskOf = (_) => 1 } = {}) {
  const offsets = [0];
  for (const length of lengths) offsets.push(offsets.at(-1) + length);
  const total = offsets.at(-1);
  const trajectories = lengths.map((_, index) => ({ reward: index % 2 }));
  const groups = together ? [trajectories] : trajectories.map((trajectory) => [trajectory]);
  return safetensorsFeed(
    groups.map((trajectories) => ({ trajectories })),
    {
      offsets: Int32Array.from(offsets),
      tokens: new Int32Array(total),
      logprobs: new Float32Array(total),
      loss_mask: new Uint8Array(total).map((_, index) => maskOf(index)),
    },
  );
}

/** The trajectories that fill a safetensors body. */
export const LONGEST = Array(28).fill(262_144);
export const alternating = (index: number) => index % 2;

export function feedOfTinyTrajectories(rolloutCount: number, groupSize: number) {
  const total = rolloutCount * groupSize;
  const trajectories = Array(groupSize).fill({ reward: 1 });
  return safetensorsFeed(Array(rolloutCount).fill({ trajectories }), {
    offsets: Int32Array.from({ length: total + 1 }, (_, index) => index),
    tokens: new Int32Array(total),
    logprobs: new Float32Array(total),
    loss_mask: new Uint8Array(total).fill(1),
  });
}

/** `count` times `piece`, with no Content-Length. */
export function streamOf(piece: Uint8Array, count: number) {
  let left = count;
  return new ReadableStream({
    pull: (controller) => (left-- > 0 ? controller.enqueue(piece) : controller.close()),
  });
}

/** 2 GiB of `text`, in about 2 MiB. */
function bombOf(text: string) {
  return concatBytes(Array(512).fill(gzipSync(Buffer.alloc(4 * MIB, text))));
}

function withHeader(header: string) {
  const length = BigUint64Array.of(BigInt(header.length));
  return concatBytes([new Uint8Array(length.buffer), Buffer.from(header)]);
}

const rolloutWith = (fields: object) =>
  JSON.stringify({ policy: "remote", task: { prompt: "a" }, ...fields });
const IN_METADATA = ['{"policy":"remote","task":{"prompt":"a","metadata":{"a":[', "]}}}"] as const;
const IN_MESSAGES = ['{"policy":"remote","task":{"messages":[', "]}}"] as const;

const tooLarge = (detail: string) => ({ status: 413, detail });
const invalid = (detail: string) => ({ status: 400, detail });

export const PAST_A_LIMIT: HeavyRequest[] = [
  {
    name: "JSON one byte over 16 MiB",
    to: ROLLOUT,
    body: () => rolloutWith({}).padEnd(16 * MIB + 1),
    ...tooLarge("16 MiB"),
  },
  {
    name: "JSON over 16 MiB, streamed",
    to: FEED,
    body: () => streamOf(Buffer.alloc(MIB, " "), 17),
    ...tooLarge("16 MiB"),
  },
  {
    name: "safetensors one byte over 64 MiB",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => new Uint8Array(64 * MIB + 1),
    ...tooLarge("64 MiB"),
  },
  {
    name: "safetensors over 64 MiB, streamed",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => streamOf(new Uint8Array(MIB), 65),
    ...tooLarge("64 MiB"),
  },
  {
    name: "a dataset over 1 GiB",
    to: DATASET,
    headers: { "content-length": String(1025 * MIB) },
    body: () => streamOf(Buffer.alloc(MIB, "\n"), 1025),
    ...tooLarge("1 GiB"),
  },
  {
    name: "a JSON bomb",
    to: ROLLOUT,
    headers: GZIP,
    body: () => bombOf(" "),
    ...tooLarge("16 MiB"),
  },
  {
    name: "a safetensors bomb",
    to: FEED,
    headers: { ...GZIP, ...AS_SAFETENSORS },
    body: () => bombOf("\0"),
    ...tooLarge("64 MiB"),
  },
  {
    name: "a dataset bomb of valid tasks",
    to: DATASET,
    headers: GZIP,
    body: () => bombOf('{"prompt":"ab"}\n'),
    ...tooLarge("uncompressed"),
  },
  {
    name: "a file bomb",
    to: "POST /v1/runs/fed/files",
    headers: GZIP,
    body: () => bombOf("\0"),
    ...tooLarge("uncompressed"),
  },
  {
    name: "JSON 65 levels deep",
    to: ROLLOUT,
    body: () => IN_METADATA.join("[".repeat(61) + "]".repeat(61)),
    ...invalid("64 levels"),
  },
  {
    name: "JSON 8 million levels deep",
    to: FEED,
    body: () => "[".repeat(8 * MIB) + "]".repeat(8 * MIB),
    ...invalid("64 levels"),
  },
  {
    name: "a dataset line 8 million levels deep",
    to: DATASET,
    body: () => `{"a":${"[".repeat(8 * MIB)}`,
    ...invalid("64 levels"),
  },
  {
    name: "a safetensors header 8 million levels deep",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => withHeader("[".repeat(8 * MIB)),
    ...invalid("64 levels"),
  },
  { name: "n of 1,025", to: ROLLOUT, body: () => rolloutWith({ n: 1025 }), ...invalid("1024") },
  {
    name: "a run with n of 1,025",
    to: "POST /v1/runs",
    body: () => JSON.stringify({ name: "heavy", rollouts_per_batch: 1, n: 1025 }),
    ...invalid("1024"),
  },
  {
    name: "1,025 fed trajectories",
    to: FEED,
    body: () =>
      JSON.stringify({ rollouts: [{ trajectories: Array(1025).fill(fedTrajectory(1)) }] }),
    ...invalid("1024"),
  },
  {
    name: "max_tokens of 262,145",
    to: ROLLOUT,
    body: () => rolloutWith({ sampling: { max_tokens: 262_145 } }),
    ...invalid("262144"),
  },
  {
    name: "262,145 fed tokens at the end of 64 MiB",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => feedOfLengths(LONGEST.with(-1, 262_145)),
    ...invalid("rollouts[27].trajectories[0]: it has 262145 tokens"),
  },
  {
    name: "a mask that changes 262,145 times",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => feedOfLengths([262_144, 3], { together: true, maskOf: alternating }),
    ...invalid("rollouts[0]: loss_mask"),
  },
  {
    name: "262,145 fed tokens in two sequences",
    to: FEED,
    body() {
      const sequences = [262_144, 1].map((length) => {
        const zeros = Array(length).fill(0);
        return { tokens: zeros, loss_mask: zeros, logprobs: zeros };
      });
      return JSON.stringify({ rollouts: [{ trajectories: [{ sequences, reward: 1 }] }] });
    },
    ...invalid("262144"),
  },
  { name: "a page of 1,001", to: "GET /v1/runs?limit=1001", ...invalid("1000") },
  ...["[]", "{}", '"ab"'].map((item) => ({
    name: `16 MiB of ${item}`,
    to: ROLLOUT,
    body: () => filledWith(item, ...IN_METADATA),
    ...invalid("objects, arrays and strings"),
  })),
];

/** Within every limit, but wrong in the way that costs most to find out. */
export const COSTLY_TO_REFUSE: HeavyRequest[] = [
  {
    name: "8 million wrong messages",
    to: ROLLOUT,
    body: () => filledWith("0", ...IN_MESSAGES),
    ...invalid("messages[0]"),
  },
  {
    name: "160,000 messages with an unknown field",
    to: ROLLOUT,
    body: () => IN_MESSAGES.join(repeated('{"role":"user","content":"","a":0}', 160_000)),
    ...invalid("The body"),
  },
  {
    name: "990,000 unknown fields",
    to: ROLLOUT,
    body: () => `{${Array.from({ length: 990_000 }, (_, index) => `"k${index}":0`).join()}}`,
    ...invalid("The body"),
  },
  {
    name: "990,000 empty rollouts",
    to: FEED,
    body: () => `{"rollouts":[${repeated("{}", 990_000)}]}`,
    ...invalid("rollouts[0]"),
  },
  {
    name: "a tensor of 8 million dimensions",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => withHeader(filledWith("0", '{"tokens":{"shape":[', "]}}")),
    ...invalid("header"),
  },
  {
    name: "a trajectory of 7 million tokens",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => feedOfLengths([7_000_000], { maskOf: alternating }),
    ...invalid("262144"),
  },
  {
    name: "64 MiB of safetensors whose mask alternates",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => feedOfLengths(LONGEST, { together: true, maskOf: alternating }),
    ...invalid("loss_mask"),
  },
  {
    name: "490,000 fed trajectories",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => feedOfTinyTrajectories(490, 1000),
    ...invalid("131072"),
  },
];

/** Stops sending once it is answered, as curl does. */
export async function sendHeavy(
  { url, apiKey }: { url: string; apiKey: string },
  { to, headers }: HeavyRequest,
  body: ReturnType<HeavyRequest["body"]> | undefined,
): Promise<Answer> {
  const [method, path] = to.split(" ");
  const answered = new AbortController();
  const response = await fetch(url + path, {
    method,
    headers: { authorization: `Bearer ${apiKey}`, ...headers },
    body,
    duplex: "half",
    // Or fetch keeps a copy of all that it sends.
    redirect: "error",
    signal: answered.signal,
  });
  const text = await response.text();
  answered.abort();
  return { status: response.status, headers: response.headers, body: JSON.parse(text) };
}
