import { z } from "zod";

export const RegexReward = z.strictObject({
  kind: z.literal("regex"),
  pattern: z.string().min(1).max(4096),
  flags: z
    .string()
    .regex(/^(?=[ims]{0,3}$)(?!.*(.).*\1)/, 'use any of "i", "m" and "s", each once')
    .default(""),
  timeout_seconds: z.number().min(0.1).max(120).default(1),
});
export type RegexReward = z.infer<typeof RegexReward>;
