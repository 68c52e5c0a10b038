import { z } from "zod";
import { Count, Name, plainText, QueryCount, Timestamp } from "./common.ts";
import { LogprobsMode } from "./sampling.ts";

export type DefinitionKind = "policy" | "reward" | "dataset";

/** The `model` of the built-in `demo` policy. Every machine makes its own, identical copy. */
export const DEMO_MODEL = "builtin:demo";

const OnnxPolicy = z.strictObject({
  kind: z.literal("onnx"),
  model: plainText(1024).describe("A Hugging Face hub id, or a folder on the server."),
});

export const HttpUrl = plainText(2048).refine((text) => {
  const url = URL.canParse(text) ? new URL(text) : null;
  return url !== null && /^https?:$/.test(url.protocol) && url.username + url.password === "";
}, "give an http or https URL with no user name or password in it");

const VllmPolicy = z.strictObject({
  kind: z.literal("vllm"),
  urls: z.array(HttpUrl).min(1).max(1024).describe("Replicas that serve the same weights."),
  model: plainText(1024).describe("The name that the servers know the model by."),
  logprobs_mode: LogprobsMode.default("raw").describe(
    "processed if the servers run with --logprobs-mode processed_logprobs.",
  ),
});
export type VllmPolicy = z.infer<typeof VllmPolicy>;

/** A policy as it is stored and shown: without its key. */
export const PolicySpec = z.discriminatedUnion("kind", [OnnxPolicy, VllmPolicy]);
export type PolicySpec = z.infer<typeof PolicySpec>;

const ServerKey = z.string().regex(/^[!-~]{1,4096}$/, "use printable ASCII with no spaces");

export const PolicyInput = z
  .discriminatedUnion("kind", [OnnxPolicy, VllmPolicy.extend({ api_key: ServerKey.optional() })])
  .meta({ id: "PolicyInput" });
export type PolicyInput = z.infer<typeof PolicyInput>;

export interface DatasetSpec {
  task_set: string;
  tasks: number;
}

const Versioned = z.object({ name: Name, version: Count, created_at: Timestamp });
export type Versioned = z.infer<typeof Versioned>;

/** For OpenAPI, where an intersection with strict objects would match no reply. */
export function versioned({ options }: { options: readonly z.ZodObject[] }): z.ZodType {
  return z.union(options.map(({ shape }) => Versioned.extend(shape)));
}

export const Policy = versioned(PolicySpec).meta({ id: "Policy" });
export type Policy = Versioned & PolicySpec;
export const Dataset = Versioned.extend({ tasks: Count }).meta({ id: "Dataset" });
export type Dataset = z.infer<typeof Dataset>;

export const VersionQuery = z.strictObject({
  version: QueryCount.optional().describe("The newest by default."),
});

export const PinnedDefinition = z.object({ name: Name, version: Count });
export type PinnedDefinition = z.infer<typeof PinnedDefinition>;

const RewardChoice = z.union([
  Name,
  z.strictObject({
    name: Name,
    version: Count.optional(),
    weight: z.number().min(-1e6).max(1e6).optional(),
    trained: z.boolean().optional().describe("False records the score but keeps it out of reward."),
  }),
]);
export const RewardChoices = z.array(RewardChoice).max(32);
export type RewardChoices = z.infer<typeof RewardChoices>;

export const PinnedReward = PinnedDefinition.extend({ weight: z.number(), trained: z.boolean() });
export type PinnedReward = z.infer<typeof PinnedReward>;
