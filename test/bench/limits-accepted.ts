// The valid requests that cost most. The server may be slow over them, but it must live.

import { AS_SAFETENSORS, safetensorsFeed } from "../helpers/feeds.ts";
import {
  DATASET,
  FEED,
  feedOfLengths,
  filledWith,
  type HeavyRequest,
  MIB,
  repeated,
} from "../helpers/heavy-requests.ts";

const SCORE = "POST /v1/rewards/exact/score";
const IN_METADATA = ['{"response":"a","task":{"prompt":"a","metadata":{"a":[', "]}}}"] as const;
const TINY_TRAJECTORY = '{"tokens":[1],"loss_mask":[1],"logprobs":[0],"reward":1}';
const LONGEST = Array(28).fill(262_144);

const distinct = (count: number, each: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => each(index)).join();

const REQUESTS: Omit<HeavyRequest, "status">[] = [
  { name: "8 million numbers", to: SCORE, body: () => filledWith("0", ...IN_METADATA) },
  {
    name: "990,000 objects among 3 million fractions",
    to: SCORE,
    body: () => filledWith("0.1", `${IN_METADATA[0]}${repeated("{}", 990_000)},`, IN_METADATA[1]),
  },
  {
    name: "490,000 objects, each with a key of its own",
    to: SCORE,
    body: () => IN_METADATA.join(distinct(490_000, (index) => `{"k${index}":0}`)),
  },
  {
    name: "a dataset line of 8 million numbers",
    to: DATASET,
    body: () => filledWith("0", '{"prompt":"a","answer":1,"a":[', "]}"),
  },
  {
    name: "a dataset line with 16 MiB of text",
    to: DATASET,
    body: () => `{"answer":1,"prompt":"${"a".repeat(16 * MIB - 30)}"}`,
  },
  {
    name: "a feed of 90,000 rollouts",
    to: FEED,
    body: () => `{"rollouts":[${repeated(`{"trajectories":[${TINY_TRAJECTORY}]}`, 90_000)}]}`,
  },
  {
    name: "a feed of 5,000 rollouts, each of another step",
    to: FEED,
    body: () =>
      `{"rollouts":[${distinct(5000, (step) => `{"step":${step},"trajectories":[${TINY_TRAJECTORY}]}`)}]}`,
  },
  {
    name: "a safetensors feed of 470,000 trajectories",
    to: FEED,
    headers: AS_SAFETENSORS,
    body() {
      const rollouts = Array(470).fill({ trajectories: Array(1000).fill({ reward: 1 }) });
      return safetensorsFeed(rollouts, {
        offsets: Int32Array.from({ length: 470_001 }, (_, index) => index),
        tokens: new Int32Array(470_000),
        logprobs: new Float32Array(470_000),
        loss_mask: new Uint8Array(470_000).fill(1),
      });
    },
  },
  {
    name: "64 MiB of safetensors in one rollout",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => feedOfLengths(LONGEST, { together: true }),
  },
  {
    name: "64 MiB of safetensors whose mask alternates",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => feedOfLengths(LONGEST, { together: true, maskOf: (index) => index % 2 }),
  },
];

export const COSTLY_TO_ACCEPT: HeavyRequest[] = REQUESTS.map((request) => ({
  ...request,
  status: 200,
}));
