import { z } from "zod";
import { Count, Timestamp } from "./common.ts";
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

const MAX_METRICS = 64;

export const WebhookScore = z
  .object({
    id: z.string(),
    score: RewardValue.nullable().optional().describe("The sum over the turns by default."),
    feedback: z.string().nullish(),
    error: z.string().nullish(),
    turns: z
      .array(z.object({ turn: Count, score: RewardValue, feedback: z.string().nullish() }))
      .nullish(),
    metrics: z
      .record(z.string().max(128), z.unknown())
      .refine(
        (metrics) => Object.keys(metrics).length <= MAX_METRICS,
        `send at most ${MAX_METRICS}`,
      )
      .nullish()
      .describe("Named numbers. One that is not a finite number is left out."),
  })
  .refine(({ score, turns }) => score !== undefined || (turns?.length ?? 0) > 0, {
    path: ["score"],
    error: 'required: a number, or null with an "error"',
  });
export type WebhookScore = z.infer<typeof WebhookScore>;

/** Each score is checked on its own, so that one bad score does not void the others. */
export const WebhookReply = z.object({
  scores: z.array(z.looseObject({})),
  scorer_version: z.string().max(256).nullish(),
});

export const Callback = WebhookReply.extend({ scores: z.array(WebhookScore).min(1) }).meta({
  id: "Callback",
});
export type Callback = z.infer<typeof Callback>;

export const CallbackReply = z.object({
  missing: z.array(z.string()).describe("Trajectories that were left out, and so have no score."),
});
export type CallbackReply = z.infer<typeof CallbackReply>;
