import { z } from "zod";
import { plainText, Timestamp } from "./common.ts";

export const KeyScope = z.enum(["admin", "write", "learner", "read"]);
export type KeyScope = z.infer<typeof KeyScope>;

/** Each scope allows all that the scopes after it do. */
export function scopeAllows(held: KeyScope, needed: KeyScope): boolean {
  return KeyScope.options.indexOf(held) <= KeyScope.options.indexOf(needed);
}

export const CreateKey = z.strictObject({ name: plainText(256), scope: KeyScope });
export type CreateKey = z.infer<typeof CreateKey>;

export const ApiKey = z
  .object({
    id: z.string(),
    name: z.string(),
    scope: KeyScope,
    created_at: Timestamp,
    revoked_at: Timestamp.nullable(),
  })
  .meta({ id: "ApiKey" });
export type ApiKey = z.infer<typeof ApiKey>;

export const NewApiKey = ApiKey.extend({ key: z.string().describe("Shown only this once.") });
export type NewApiKey = z.infer<typeof NewApiKey>;
