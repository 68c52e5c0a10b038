import { sql } from "drizzle-orm";
import { migrate } from "../../db/migrations/migrate.ts";
import { type Connection, connectPostgres } from "../../db/postgres.ts";
import { ensureDefaultProject } from "../../db/projects.ts";
import { causeOf } from "../../functions/log.ts";
import type { Settings } from "./settings.ts";

async function connectOrExplain(url: string): Promise<Connection> {
  let connection: Connection | undefined;
  try {
    connection = connectPostgres(url);
    await connection.db.execute(sql`select 1`);
    return connection;
  } catch (error) {
    await connection?.close();
    throw new Error(`Postgres cannot be reached (${causeOf(error)}). Check DATABASE_URL.`);
  }
}

/** Connects, and brings the tables up to date. */
export async function openDatabase(settings: Settings): Promise<Connection & { applied: number }> {
  const connection = await (settings.databaseUrl
    ? connectOrExplain(settings.databaseUrl)
    : (await import("./embedded.ts")).openEmbedded(settings.dataFolder));
  try {
    const applied = await migrate(connection.db);
    await ensureDefaultProject(connection.db);
    return { ...connection, applied };
  } catch (error) {
    await connection.close();
    throw new Error(`The database could not be brought up to date: ${causeOf(error)}`);
  }
}

/** Returns how many migrations were applied. */
export async function migrateDatabase(settings: Settings): Promise<number> {
  const { applied, close } = await openDatabase(settings);
  await close();
  return applied;
}
