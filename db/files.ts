import { eq, inArray } from "drizzle-orm";
import { owned, type Scope } from "./scope.ts";
import { type FileRow, type FolderRow, files, folders } from "./tables/weights.ts";

type New<Row> = Omit<Row, "project_id" | "created_at">;

export async function insertFile(scope: Scope, file: New<FileRow>): Promise<void> {
  await scope.db.insert(files).values({ ...file, project_id: scope.projectId });
}

export function findFiles(scope: Scope, ids: string[]): Promise<FileRow[]> {
  return scope.db
    .select()
    .from(files)
    .where(owned(scope, files, inArray(files.id, ids)));
}

export async function insertFolder(scope: Scope, folder: New<FolderRow>): Promise<void> {
  await scope.db.insert(folders).values({ ...folder, project_id: scope.projectId });
}

export async function findFolder(scope: Scope, id: string): Promise<FolderRow | undefined> {
  const isMatch = owned(scope, folders, eq(folders.id, id));
  const [folder] = await scope.db.select().from(folders).where(isMatch);
  return folder;
}
