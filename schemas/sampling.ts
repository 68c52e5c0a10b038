import { z } from "zod";
import { Count, Seed } from "./common.ts";
import { LIMITS } from "./limits.ts";

export const Sampling = z
  .strictObject({
    temperature: z
      .number()
      .max(100)
      .refine((value) => value === 0 || value >= 0.001, "use 0 for greedy, or at least 0.001")
      .optional()
      .describe("1 by default; 0 is greedy."),
    top_p: z.number().gt(0).max(1).optional().describe("1, the default, is off."),
    top_k: Count.optional().describe("0, the default, is off."),
    max_tokens: z
      .int()
      .min(1)
      .max(LIMITS.tokensPerTrajectory)
      .optional()
      .describe("By default, and at most, what the context leaves."),
    seed: Seed.optional(),
  })
  .meta({ id: "Sampling" });
export type Sampling = z.infer<typeof Sampling>;

/** `processed` log-probabilities are taken after temperature, `raw` ones before it. */
export const LogprobsMode = z.enum(["raw", "processed"]);
export type LogprobsMode = z.infer<typeof LogprobsMode>;

export const FinishReason = z.enum(["stop", "length", "turn_limit", "timeout", "pruned", "error"]);
export type FinishReason = z.infer<typeof FinishReason>;

/** Whether a limit, and not the policy, ended the reply. */
export function isTruncated(reason: FinishReason | null): boolean {
  return reason === "length" || reason === "turn_limit" || reason === "timeout";
}
