import { execFile } from "node:child_process";
import { readdir, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { PGlite } from "@electric-sql/pglite";
import { drizzle } from "drizzle-orm/pglite";
import type { Connection } from "../../db/postgres.ts";
import { exists } from "../../engines/models/files.ts";
import { randomHex } from "../../schemas/ids.ts";
import { lockFolder } from "./folder-lock.ts";

/** The Postgres inside the pinned PGlite. A folder opens only under the version that made it. */
const POSTGRES_MAJOR = "19";
const INIT_SCRIPT = fileURLToPath(new URL("./init-embedded.js", import.meta.url));
const DRAFT_PREFIX = "database.incomplete-";
const VACUUM_INTERVAL_MS = 60_000;

/** The database appears whole or not at all, wherever its creation is interrupted. */
async function create(dataFolder: string, folder: string): Promise<void> {
  const drafts = (await readdir(dataFolder)).filter((name) => name.startsWith(DRAFT_PREFIX));
  // The child of a killed process may still be writing its draft.
  await Promise.allSettled(drafts.map((name) => rm(join(dataFolder, name), { recursive: true })));
  const draft = join(dataFolder, DRAFT_PREFIX + randomHex(4));
  await promisify(execFile)(process.execPath, [INIT_SCRIPT, draft]);
  await rename(draft, folder);
}

async function open(dataFolder: string): Promise<PGlite> {
  const folder = join(dataFolder, "database");
  if (!(await exists(folder))) await create(dataFolder, folder);
  const major = (await readFile(join(folder, "PG_VERSION"), "utf8")).trim();
  if (major !== POSTGRES_MAJOR) {
    throw new Error(
      `${folder} was made by a Rollyard with Postgres ${major} inside. Use that one.`,
    );
  }
  return PGlite.create(folder);
}

/** PGlite has no autovacuum, and a queue's tables gather dead rows fast. */
async function vacuumBusyTables(client: PGlite): Promise<void> {
  const { rows } = await client.query<{ name: string }>(`
    select relid::regclass::text as name from pg_stat_user_tables
    where n_dead_tup + n_mod_since_analyze > 500 + n_live_tup / 5`);
  for (const { name } of rows) await client.exec(`vacuum (analyze) ${name}`);
}

/** Opens the database in `dataFolder`, which no other process may have open. */
export async function openEmbedded(dataFolder: string): Promise<Connection> {
  const unlock = await lockFolder(dataFolder);
  let client: PGlite;
  try {
    client = await open(dataFolder);
  } catch (error) {
    await unlock();
    throw error;
  }
  let vacuuming = Promise.resolve();
  const timer = setInterval(() => {
    // A missed vacuum costs only speed, and the next one makes up for it.
    vacuuming = vacuumBusyTables(client).catch(() => {});
  }, VACUUM_INTERVAL_MS).unref();
  return {
    db: drizzle(client),
    async close() {
      clearInterval(timer);
      await vacuuming;
      await client.close();
      await unlock();
    },
  };
}
