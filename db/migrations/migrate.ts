import { sql } from "drizzle-orm";
import { type Database, query, sqlStateOf } from "../database.ts";
import bundle from "./bundle.json" with { type: "json" };

const MIGRATION_LOCK = 0x526f6c6c;
const UNDEFINED_TABLE = "42P01";

async function listApplied(db: Database): Promise<string[]> {
  const rows = await query<{ name: string }>(db, sql`select name from rollyard_migrations`);
  return rows.map(({ name }) => name);
}

/** For a runtime that cannot migrate. Later migrations pass, as they come before a deploy. */
export async function isMigrated(db: Database): Promise<boolean> {
  try {
    const applied = await listApplied(db);
    return bundle.every(({ name }) => applied.includes(name));
  } catch (error) {
    if (sqlStateOf(error) === UNDEFINED_TABLE) return false;
    throw error;
  }
}

/** Applies what is missing, all or nothing, and returns how many. Several may run at once. */
export function migrate(database: Database): Promise<number> {
  return database.transaction(async (db) => {
    await db.execute(sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`);
    await db.execute(sql`
      create table if not exists rollyard_migrations (
        name text primary key,
        applied_at timestamptz not null default now()
      )`);
    const applied = await listApplied(db);

    const unknown = applied.find((name) => !bundle.some((known) => known.name === name));
    if (unknown) {
      throw new Error(
        `The database was written by a newer Rollyard (migration ${unknown}). Upgrade this one.`,
      );
    }

    const missing = bundle.filter(({ name }) => !applied.includes(name));
    for (const { name, statements } of missing) {
      for (const statement of statements) await db.execute(sql.raw(statement));
      await db.execute(sql`insert into rollyard_migrations (name) values (${name})`);
    }
    return missing.length;
  });
}
