import { sql } from "drizzle-orm";
import { type Database, only, query } from "../../db/database.ts";
import { randomHex } from "../../schemas/ids.ts";

/**
 * Whether a read can miss a write that came before it, as under Hyperdrive's query cache. Every
 * update gives a row a new `xmin`. The read names no function, since such reads are never cached.
 */
export async function hasReadCache(db: Database): Promise<boolean> {
  const read = sql`select xmin::text as version, ${randomHex(8)}::text as probe from installation`;
  const versionNow = async (): Promise<string> =>
    only(await query<{ version: string }>(db, read)).version;
  const before = await versionNow();
  await db.execute(sql`update installation set only_row = true`);
  return (await versionNow()) === before;
}
