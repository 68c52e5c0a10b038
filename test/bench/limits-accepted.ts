// The valid requests that cost most. The server may be slow over them, but it must live.

import { AS_SAFETENSORS } from "../helpers/feeds.ts";
import {
  alternating,
  DATASET,
  FEED,
  feedOfLengths,
  feedOfTinyTrajectories,
  filledWith,
  type HeavyRequest,
  LONGEST,
  MIB,
  repeated,
} from "../helpers/heavy-requests.ts";

const SCORE = "POST /v1/rewards/exact/score";
const IN_METADATA = ['{"response":"a","task":{"prompt":"a","metadata":{"a":[', "]}}}"] as const;
const TINY_TRAJECTORY = '{"tokens":[1],"loss_mask":[1],"logprobs":[0],"reward":1}';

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
    name: "a safetensors feed of 131,072 rollouts",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => feedOfTinyTrajectories(131_072, 1),
  },
  {
    name: "64 MiB of safetensors in one rollout",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => feedOfLengths(LONGEST, { together: true }),
  },
  {
    name: "64 MiB of safetensors, each mask changing as often as it may",
    to: FEED,
    headers: AS_SAFETENSORS,
    body: () => feedOfLengths(LONGEST, { maskOf: alternating }),
  },
];

export const COSTLY_TO_ACCEPT: HeavyRequest[] = REQUESTS.map((request) => ({
  ...request,
  status: 200,
}));
