import { eq, lt, sql } from "drizzle-orm";
import type { Database } from "./database.ts";
import { owned, type Scope } from "./scope.ts";
import { idempotencyKeys } from "./tables/projects.ts";

export type EarlierRequest = typeof idempotencyKeys.$inferSelect;

export async function findIdempotencyKey(
  scope: Scope,
  key: string,
): Promise<EarlierRequest | undefined> {
  const isMatch = owned(scope, idempotencyKeys, eq(idempotencyKeys.key, key));
  const [earlier] = await scope.db.select().from(idempotencyKeys).where(isMatch);
  return earlier;
}

/**
 * Takes the key for this transaction, or returns the request that has it. A request that is still
 * running makes this wait for its outcome.
 */
export async function takeIdempotencyKey(
  scope: Scope,
  key: string,
  request_sha256: string,
): Promise<EarlierRequest | undefined> {
  const taken = await scope.db
    .insert(idempotencyKeys)
    .values({ project_id: scope.projectId, key, request_sha256 })
    .onConflictDoNothing()
    .returning({ key: idempotencyKeys.key });
  return taken.length > 0 ? undefined : findIdempotencyKey(scope, key);
}

export async function saveReply(scope: Scope, key: string, sealed_reply: string): Promise<void> {
  const isMatch = owned(scope, idempotencyKeys, eq(idempotencyKeys.key, key));
  await scope.db.update(idempotencyKeys).set({ sealed_reply }).where(isMatch);
}

export async function deleteExpiredIdempotencyKeys(db: Database): Promise<void> {
  const isExpired = lt(idempotencyKeys.created_at, sql`now() - interval '24 hours'`);
  await db.delete(idempotencyKeys).where(isExpired);
}
