import { sql } from "drizzle-orm";
import { query, secondsFromNow } from "../database.ts";
import type { Scope } from "../scope.ts";

export interface SlotRequest {
  endpoint: string;
  /** Unique to one call. */
  holder: string;
  slots: number;
  /** After this it is free again, so that an instance which dies keeps none. */
  seconds: number;
}

/** Takes one of the endpoint's numbered slots; a random one, so that callers seldom collide. */
export async function takeSlot(scope: Scope, request: SlotRequest): Promise<boolean> {
  const { endpoint, holder, slots, seconds } = request;
  const taken = await query(
    scope.db,
    sql`
    insert into call_slots (project_id, endpoint, slot, holder, held_until)
    select ${scope.projectId}, ${endpoint}, free, ${holder}, ${secondsFromNow(seconds)}
    from generate_series(1, ${slots}::int) free
    where free not in (
      select slot from call_slots
      where project_id = ${scope.projectId} and endpoint = ${endpoint} and held_until > now())
    order by random() limit 1
    on conflict (project_id, endpoint, slot) do update
    set holder = excluded.holder, held_until = excluded.held_until
    where call_slots.held_until <= now()
    returning 1`,
  );
  return taken.length > 0;
}

export async function freeSlot(scope: Scope, { endpoint, holder }: SlotRequest): Promise<void> {
  await scope.db.execute(sql`
    delete from call_slots
    where project_id = ${scope.projectId} and endpoint = ${endpoint} and holder = ${holder}`);
}
