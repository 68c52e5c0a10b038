import { z } from "zod";
import { Count, Name, plainText } from "../common.ts";
import { Sampling } from "../sampling.ts";

export const JudgeReward = z.strictObject({
  kind: z.literal("judge"),
  policy: z
    .union([Name, z.strictObject({ name: Name, version: Count.optional() })])
    .describe("The policy that judges. Its definition is pinned when the reward is put."),
  policy_version: Count.optional().describe("Of the weights: by default the newest, then pinned."),
  rubric: plainText(65_536).describe("What makes a reply good."),
  mode: z
    .enum(["pointwise", "listwise"])
    .default("pointwise")
    .describe("listwise shows the judge all of a rollout's replies at once, shuffled."),
  scale: z
    .int()
    .min(1)
    .max(100)
    .default(10)
    .describe("The judge gives 0 to this many points. The score is its points divided by this."),
  show_answer: z.boolean().default(false).describe("Whether the judge sees the task's answer."),
  temperature: Sampling.shape.temperature.unwrap().default(0),
  max_tokens: Sampling.shape.max_tokens.unwrap().default(2048),
  timeout_seconds: z
    .number()
    .min(0.01)
    .max(86_400)
    .default(600)
    .describe("For all of a rollout's replies, retries included."),
  max_attempts: z.int().min(1).max(20).default(10),
});
export type JudgeReward = z.infer<typeof JudgeReward>;
