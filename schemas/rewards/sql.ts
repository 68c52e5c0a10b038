import { z } from "zod";

export const SqlReward = z.strictObject({
  kind: z.literal("sql"),
  database: z
    .string()
    .min(1)
    .optional()
    .describe("SQL that creates and fills the tables. A task's metadata.database replaces it."),
  timeout_seconds: z.number().min(0.1).max(120).default(5),
});
export type SqlReward = z.infer<typeof SqlReward>;
