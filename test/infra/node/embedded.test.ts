import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "drizzle-orm";
import { expect, onTestFinished, test, vi } from "vitest";
import { query } from "../../../db/database.ts";
import { openEmbedded } from "../../../infra/node/embedded.ts";
import { createStore } from "../../helpers/store.ts";

async function embeddedFolder() {
  const store = await createStore({});
  onTestFinished(store.remove);
  return store.env.ROLLYARD_DATA;
}

test("vacuums a table that has gathered dead rows, and leaves a quiet one", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const folder = await embeddedFolder();
  const { db, close } = await openEmbedded(folder);
  onTestFinished(close);
  await expect(openEmbedded(folder)).rejects.toThrow("Another Rollyard process");

  await db.execute(sql`create table quiet as select 1 as n`);
  await db.execute(sql`create table busy as select generate_series(1, 5000) as n`);
  await db.execute(sql`delete from busy`);
  const bytesOfBusy = async () =>
    (await query(db, sql`select pg_relation_size('busy')::int as bytes`))[0].bytes;
  expect(await bytesOfBusy()).toBeGreaterThan(100_000);

  const afterAMinute = () => vi.advanceTimersByTimeAsync(60_000).then(bytesOfBusy);
  await expect.poll(afterAMinute, { timeout: 20_000 }).toBe(0);
  const vacuumed = await query(
    db,
    sql`select relname from pg_stat_user_tables where vacuum_count > 0`,
  );
  expect(vacuumed).toEqual([{ relname: "busy" }]);
});

test("refuses a database of another Postgres, and lets go of its folder", async () => {
  const folder = await embeddedFolder();
  await writeFile(join(folder, "database", "PG_VERSION"), "17\n");

  await expect(openEmbedded(folder)).rejects.toThrow("with Postgres 17 inside");
  await expect(openEmbedded(folder)).rejects.toThrow("with Postgres 17 inside");
});
