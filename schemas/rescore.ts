// Scoring stored trajectories again, without sampling.
import { z } from "zod";
import { Count, Name, plainText, Timestamp } from "./common.ts";
import { LIMITS } from "./limits.ts";
import { AttemptTimeout } from "./rollout.ts";

export const CreateRescore = z
  .strictObject({
    reward: Name,
    version: Count.optional().describe("The newest by default."),
    run: Name.optional().describe("All its rollouts that have finished by now."),
    from_step: Count.optional().describe("With run: only rollouts in batches from this step on."),
    to_step: Count.optional().describe("With run: only those up to and including this step."),
    rollout_ids: z.array(plainText(128)).min(1).max(LIMITS.pageSize).optional(),
    timeout_seconds: AttemptTimeout,
  })
  .refine(
    ({ run, rollout_ids }) => (run === undefined) !== (rollout_ids === undefined),
    'give exactly one of "run" and "rollout_ids"',
  )
  .refine(
    ({ run, from_step, to_step }) => run !== undefined || (from_step ?? to_step) === undefined,
    '"from_step" and "to_step" go with "run"',
  )
  .meta({ id: "CreateRescore" });
export type CreateRescore = z.infer<typeof CreateRescore>;

export const RescoreStatus = z.enum(["running", "succeeded", "cancelled"]);
export type RescoreStatus = z.infer<typeof RescoreStatus>;

export const RescoreCounts = z.object({
  scored: z.int(),
  unscored: z.int().describe("Rollouts in which some trajectory got null."),
  failed: z.int().describe("Rollouts that could not be read or scored at all."),
});
export type RescoreCounts = z.infer<typeof RescoreCounts>;

export const Rescore = z
  .object({
    id: z.string(),
    reward: Name,
    version: Count,
    status: RescoreStatus,
    counts: RescoreCounts,
    last_error: z.string().nullable(),
    waiting_on: z.string().nullable(),
    created_at: Timestamp,
  })
  .meta({ id: "Rescore" });
export type Rescore = z.infer<typeof Rescore>;
