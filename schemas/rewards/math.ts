import { z } from "zod";

export const MathReward = z.strictObject({
  kind: z.literal("math"),
  extract: z
    .enum(["auto", "marked", "boxed"])
    .default("auto")
    .describe(
      'marked needs a box or words such as "the answer is"; auto also takes a last number.',
    ),
  tolerance: z.number().min(0).max(0.5).default(0).describe("Relative to the task's answer."),
});
export type MathReward = z.infer<typeof MathReward>;
