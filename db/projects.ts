import { and, asc, eq, isNull, sql } from "drizzle-orm";
import type { Page, PageQuery } from "../schemas/common.ts";
import { newId } from "../schemas/ids.ts";
import { type Database, only } from "./database.ts";
import { afterCursor, toPage } from "./paging.ts";
import { owned, type Scope } from "./scope.ts";
import { type ApiKeyRow, apiKeys, projects } from "./tables/projects.ts";

/** The project of the first admin key. Its id is its name. */
export const DEFAULT_PROJECT = "default";

export async function ensureDefaultProject(db: Database): Promise<void> {
  const project = { id: DEFAULT_PROJECT, name: DEFAULT_PROJECT };
  await db.insert(projects).values(project).onConflictDoNothing();
}

/** Returns the new project's id, or null if the name is taken. */
export async function insertProject(db: Database, name: string): Promise<string | null> {
  const project = { id: newId("proj"), name };
  const [inserted] = await db.insert(projects).values(project).onConflictDoNothing().returning();
  return inserted?.id ?? null;
}

export async function insertKey(
  scope: Scope,
  key: Pick<ApiKeyRow, "name" | "scope" | "sha256">,
): Promise<ApiKeyRow> {
  const row = { ...key, id: newId("key"), project_id: scope.projectId };
  return only(await scope.db.insert(apiKeys).values(row).returning());
}

export async function findLiveKey(db: Database, sha256: string): Promise<ApiKeyRow | undefined> {
  const isMatch = and(eq(apiKeys.sha256, sha256), isNull(apiKeys.revoked_at));
  const [key] = await db.select().from(apiKeys).where(isMatch);
  return key;
}

export async function listKeys(scope: Scope, page: PageQuery): Promise<Page<ApiKeyRow>> {
  const rows = await scope.db
    .select()
    .from(apiKeys)
    .where(owned(scope, apiKeys, afterCursor(apiKeys.seq, page)))
    .orderBy(asc(apiKeys.seq))
    .limit(page.limit + 1);
  return toPage(rows, page, (key) => key.seq);
}

export async function revokeKey(scope: Scope, id: string): Promise<ApiKeyRow | undefined> {
  const [key] = await scope.db
    .update(apiKeys)
    .set({ revoked_at: sql`coalesce(${apiKeys.revoked_at}, now())` })
    .where(owned(scope, apiKeys, eq(apiKeys.id, id)))
    .returning();
  return key;
}
