import { z } from "zod";

export const PythonReward = z.strictObject({
  kind: z.literal("python"),
  timeout_seconds: z.number().min(0.1).max(120).default(10),
  memory_mb: z.int().min(64).max(4096).default(512),
});
export type PythonReward = z.infer<typeof PythonReward>;
