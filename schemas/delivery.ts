// The log of calls to reward webhooks.
import { z } from "zod";
import { Count, Name, PageQuery, plainText, Timestamp } from "./common.ts";

export const DeliveryStatus = z
  .enum(["sending", "retrying", "awaiting_callback", "answered", "failed", "abandoned"])
  .describe("It is abandoned if its rollout ended without it.");
export type DeliveryStatus = z.infer<typeof DeliveryStatus>;

export const DeliveryAttempt = z.object({
  started_at: Timestamp,
  ms: z.number(),
  status: z.int().nullable().describe("Of the HTTP reply; null if none came."),
  error: z.string().nullable(),
  is_probe: z.boolean().optional().describe("Of an open circuit: it does not count as an attempt."),
});
export type DeliveryAttempt = z.infer<typeof DeliveryAttempt>;

export const Delivery = z
  .object({
    id: z.string().describe("Its webhook-id."),
    reward_name: Name,
    reward_version: Count,
    rollout_id: z.string(),
    trajectory_ids: z.array(z.string()),
    status: DeliveryStatus,
    error: z.string().nullable(),
    attempts: z.array(DeliveryAttempt),
    due_at: Timestamp.nullable().describe("The next attempt, or the last moment for the callback."),
    created_at: Timestamp,
  })
  .meta({ id: "Delivery" });
export type Delivery = z.infer<typeof Delivery>;

export const DeliveriesQuery = PageQuery.extend({
  reward_name: Name.optional(),
  rollout_id: plainText(128).optional(),
  status: DeliveryStatus.optional(),
});
export type DeliveriesQuery = z.infer<typeof DeliveriesQuery>;

export const Redelivery = z.object({
  rescore_id: z.string().nullable().describe("Null if the rollout still waits for this delivery."),
});
export type Redelivery = z.infer<typeof Redelivery>;
