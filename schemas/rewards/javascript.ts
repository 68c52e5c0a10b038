import { z } from "zod";

export const JavaScriptReward = z.strictObject({
  kind: z.literal("javascript"),
  max_steps: z.int().min(100_000).max(2_000_000_000).default(50_000_000),
  timeout_seconds: z.number().min(0.1).max(120).default(10),
  memory_mb: z.int().min(16).max(512).default(32),
});
export type JavaScriptReward = z.infer<typeof JavaScriptReward>;
