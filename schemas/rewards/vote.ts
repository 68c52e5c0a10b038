import { z } from "zod";
import { MathReward } from "./math.ts";

export const VoteReward = z.strictObject({
  kind: z.literal("vote"),
  method: z.enum(["majority", "dare"]).default("majority"),
  compare: z.enum(["math", "exact"]).default("math").describe("When two answers are the same."),
  extract: MathReward.shape.extract,
  bonus: z.number().min(0).max(1).default(0.1).describe("dare: for rare, confident answers."),
  prune_below: z.number().min(0).max(1).default(0.05).describe("dare: less likely answers get 0."),
});
export type VoteReward = z.infer<typeof VoteReward>;
