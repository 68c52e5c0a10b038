import { z } from "zod";

export const ExactReward = z.strictObject({
  kind: z.literal("exact"),
  ignore_case: z.boolean().default(false),
  ignore_whitespace: z.boolean().default(false),
  ignore_punctuation: z.boolean().default(false).describe("Except in numbers, such as -1.5."),
  ignore_reasoning: z.boolean().default(false).describe("Compare only what follows </think>."),
});
export type ExactReward = z.infer<typeof ExactReward>;
