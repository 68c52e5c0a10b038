import { z } from "zod";
import { plainText } from "../common.ts";

export const ContainsReward = z.strictObject({
  kind: z.literal("contains"),
  values: z
    .array(plainText(1024))
    .min(1)
    .max(256)
    .optional()
    .describe("The task's answer by default."),
  match: z.enum(["all", "any", "none"]).default("all"),
  ignore_case: z.boolean().default(false),
  whole_words: z.boolean().default(true).describe("So that 12 is not found in 112 or 12.5."),
});
export type ContainsReward = z.infer<typeof ContainsReward>;
