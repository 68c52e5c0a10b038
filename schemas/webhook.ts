import { z } from "zod";
import { Timestamp } from "./common.ts";
import { Trajectory } from "./rollout.ts";
import { Task } from "./task.ts";

export const TrajectoryToScore = Trajectory.pick({
  id: true,
  text: true,
  messages: true,
  finish_reason: true,
});
export type TrajectoryToScore = z.infer<typeof TrajectoryToScore>;

export const RewardRequested = z.object({
  type: z.literal("reward.requested"),
  timestamp: Timestamp,
  data: z.object({
    rollout_id: z.string(),
    task: Task,
    callback_url: z.string().nullable().describe("Null when the scores must be in the reply."),
    trajectories: z.array(TrajectoryToScore),
  }),
});
export type RewardRequested = z.infer<typeof RewardRequested>;

/** Bounded so that weighted sums stay finite in float32. */
export const RewardValue = z.number().min(-1e30).max(1e30);

export const WebhookScore = z.object({
  id: z.string(),
  score: RewardValue.nullable(),
  feedback: z.string().nullish(),
  error: z.string().nullish(),
});
export type WebhookScore = z.infer<typeof WebhookScore>;

/** Each score is checked on its own, so that one bad score does not void the others. */
export const WebhookReply = z.object({
  scores: z.array(z.looseObject({})),
  scorer_version: z.string().max(256).nullish(),
});
