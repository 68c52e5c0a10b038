import { eq, sql } from "drizzle-orm";
import { type Database, query, secondsFromNow } from "../database.ts";
import { chores } from "../tables/projects.ts";

/** Takes a chore if it is due, and keeps others from it for `seconds`. Returns its cursor. */
export async function takeChore(
  db: Database,
  name: string,
  seconds: number,
): Promise<string | undefined> {
  // Looking first spares the write, and its wait for the disk, when nothing is due.
  const [taken] = await query<{ cursor: string }>(
    db,
    sql`
    insert into chores (name, due_at)
    select ${name}, ${secondsFromNow(seconds)}
    where not exists (select from chores where name = ${name} and due_at > now())
    on conflict (name) do update set due_at = excluded.due_at where chores.due_at <= now()
    returning cursor`,
  );
  return taken?.cursor;
}

export async function leaveChore(
  db: Database,
  name: string,
  cursor: string,
  dueInSeconds: number,
): Promise<void> {
  const due_at = secondsFromNow(dueInSeconds);
  await db.update(chores).set({ cursor, due_at }).where(eq(chores.name, name));
}
