import { z } from "zod";

export const JsonSchemaReward = z.strictObject({
  kind: z.literal("json_schema"),
  schema: z
    .record(z.string(), z.unknown())
    .optional()
    .describe("A task's metadata.schema replaces it."),
  timeout_seconds: z.number().min(0.1).max(120).default(1),
});
export type JsonSchemaReward = z.infer<typeof JsonSchemaReward>;
