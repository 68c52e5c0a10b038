// Finished rollouts that are fed to a run from outside.
import { z } from "zod";
import { Count, plainText } from "./common.ts";
import { LIMITS } from "./limits.ts";
import { FinishReason, LogprobsMode, Sampling } from "./sampling.ts";
import { Message } from "./task.ts";
import { RewardValue } from "./webhook.ts";

/** The elements are checked in one pass when they are stored; zod would take far longer. */
function numbers(type: "integer" | "number"): z.ZodType<ArrayLike<unknown>> {
  return z
    .custom<ArrayLike<unknown>>(
      (value) => Array.isArray(value) || ArrayBuffer.isView(value),
      "expected an array of numbers",
    )
    .meta({ type: "array", items: { type } });
}

const FedSequence = z.strictObject({
  tokens: numbers("integer"),
  loss_mask: numbers("integer"),
  logprobs: numbers("number"),
  policy_versions: numbers("integer").optional(),
  sampling: Sampling.optional().describe("The run's by default."),
  logprobs_mode: LogprobsMode.optional().describe("processed by default."),
});
export type FedSequence = z.infer<typeof FedSequence>;

const FedTrajectory = z.strictObject({
  ...FedSequence.partial().shape,
  sequences: z.array(FedSequence).min(1).optional().describe("In place of the arrays above."),
  reward: RewardValue.nullable(),
  finish_reason: FinishReason.optional().describe("stop by default."),
  text: z.string().optional(),
  messages: z.array(Message).optional(),
});
export type FedTrajectory = z.infer<typeof FedTrajectory>;

const FedRollout = z.strictObject({
  id: plainText(256).optional().describe("The same id again is a no-op."),
  step: Count.optional().describe("How many steps the sampling weights had seen; 0 by default."),
  trajectories: z.array(FedTrajectory).min(1).max(LIMITS.trajectoriesPerRollout),
});
export type FedRollout = z.infer<typeof FedRollout>;

export const Feed = z.strictObject({ rollouts: z.array(FedRollout).min(1) }).meta({ id: "Feed" });
export type Feed = z.infer<typeof Feed>;

export const FeedReply = z.object({
  accepted: Count,
  duplicates: Count.describe("Rollouts whose id the run already had."),
});
export type FeedReply = z.infer<typeof FeedReply>;
