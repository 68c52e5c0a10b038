import { z } from "zod";

export const ExactReward = z.strictObject({ kind: z.literal("exact") });
export type ExactReward = z.infer<typeof ExactReward>;
