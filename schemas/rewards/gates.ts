import { z } from "zod";
import { Count, Name } from "../common.ts";

const amount = z.number().min(-1e6).max(1e6);

const Stage = z.strictObject({
  name: Name,
  version: Count.optional().describe("The newest when the gates are put, by default."),
  min_score: amount.optional().describe("The least that passes; 1 by default."),
  weight: amount.optional().describe("By default 1 for the last stage and 0 for the others."),
});
export type Stage = z.infer<typeof Stage>;

export const GatesReward = z.strictObject({
  kind: z.literal("gates"),
  stages: z
    .array(z.union([Name, Stage]))
    .min(2)
    .max(16),
  stop_score: amount.default(0).describe("Added when a stage before the last fails."),
});
export type GatesReward = z.infer<typeof GatesReward>;
