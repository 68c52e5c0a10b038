import { sql } from "drizzle-orm";
import { type Database, query } from "../database.ts";
import bundle from "./bundle.json" with { type: "json" };

const MIGRATION_LOCK = 0x526f6c6c;

/** Applies what is missing, all or nothing, and returns how many. Several may run at once. */
export function migrate(database: Database): Promise<number> {
  return database.transaction(async (db) => {
    await db.execute(sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`);
    await db.execute(sql`
      create table if not exists rollyard_migrations (
        name text primary key,
        applied_at timestamptz not null default now()
      )`);
    const rows = await query<{ name: string }>(db, sql`select name from rollyard_migrations`);
    const applied = new Set(rows.map(({ name }) => name));

    const unknown = rows.find((row) => !bundle.some(({ name }) => name === row.name));
    if (unknown) {
      throw new Error(
        `The database was written by a newer Rollyard (migration ${unknown.name}). Upgrade this one.`,
      );
    }

    const missing = bundle.filter(({ name }) => !applied.has(name));
    for (const { name, statements } of missing) {
      for (const statement of statements) await db.execute(sql.raw(statement));
      await db.execute(sql`insert into rollyard_migrations (name) values (${name})`);
    }
    return missing.length;
  });
}
