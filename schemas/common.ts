import { z } from "zod";
import { LIMITS } from "./limits.ts";

export const Name = z
  .string()
  .regex(
    /^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$/,
    "use up to 128 letters, digits, dots, hyphens and underscores, starting with a letter or digit",
  );

/** A count or index that fits a Postgres integer. */
export const Count = z.int().min(0).max(2_147_483_647);
export const Seed = z.int().nonnegative();
export const Timestamp = z.iso.datetime();

/** Postgres cannot hold NUL or half a surrogate pair; this puts U+FFFD in their place. */
export function storable(text: string): string {
  return text.replace(/[\0\p{Surrogate}]/gu, "\uFFFD");
}

/** Text that is stored in a column as it is. */
export function plainText(maxLength: number): z.ZodString {
  return z
    .string()
    .min(1)
    .max(maxLength)
    .refine((text) => storable(text) === text, "remove the NUL or the unpaired surrogate");
}

/** Query parameters arrive as text. */
export const QueryCount = z.coerce.number().int().min(0).max(2_147_483_647);

export const PageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(LIMITS.pageSize).default(100),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, "pass the next_cursor of the previous page")
    .optional(),
});
export type PageQuery = z.infer<typeof PageQuery>;

export const WaitQuery = z.strictObject({
  wait: z.coerce
    .number()
    .min(0)
    .max(LIMITS.waitSeconds)
    .default(0)
    .describe("Seconds to hold the request until there is a result."),
});

/** The body of a call that takes no fields. */
export const NoFields = z.strictObject({});

export interface Page<T> {
  data: T[];
  next_cursor: string | null;
}

export function pageOf<T>(item: z.ZodType<T>): z.ZodType<Page<T>> {
  return z.object({ data: z.array(item), next_cursor: z.string().nullable() });
}
