import { z } from "zod";
import { HttpUrl } from "../definitions.ts";

export const WebhookSecret = z
  .string()
  .max(256)
  .regex(
    /^whsec_(?:[A-Za-z0-9+/]{4}){5,}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{4})$/,
    'use "whsec_" and the base64 of at least 16 random bytes: whsec_$(openssl rand -base64 24)',
  );

export const WebhookReward = z.strictObject({
  kind: z.literal("webhook"),
  url: HttpUrl,
  timeout_seconds: z.number().min(0.01).max(300).default(30),
  max_attempts: z.int().min(1).max(20).default(5),
});
export type WebhookReward = z.infer<typeof WebhookReward>;
