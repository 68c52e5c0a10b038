import { z } from "zod";
import { Count } from "../common.ts";

export const LengthReward = z
  .strictObject({
    kind: z.literal("length"),
    unit: z.enum(["tokens", "characters"]).default("tokens"),
    min: Count.optional(),
    max: Count.optional(),
    margin: Count.default(0).describe("Outside the bounds, the score falls to 0 over this length."),
  })
  .refine(({ min, max }) => min !== undefined || max !== undefined, {
    path: ["max"],
    error: 'give "max", "min" or both',
  })
  .refine(({ min = 0, max = Infinity }) => min <= max, {
    path: ["min"],
    error: 'it is above "max", so no reply could pass',
  });
export type LengthReward = z.infer<typeof LengthReward>;
