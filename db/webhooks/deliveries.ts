// The state changes of a delivery. A callback that is stored outranks all that is written later.
import { eq, inArray, isNull, sql } from "drizzle-orm";
import type { DeliveryAttempt } from "../../schemas/delivery.ts";
import { asJsonb, only, secondsFromNow } from "../database.ts";
import { owned, type Scope } from "../scope.ts";
import { type DeliveryRow, deliveries } from "../tables/rewards.ts";
import { type Circuit, circuitOf } from "./circuits.ts";

export type NewDelivery = Omit<
  typeof deliveries.$inferInsert,
  "project_id" | "status" | "created_at"
>;

/** With the times by the database's clock. */
export interface OpenDelivery
  extends Pick<
    DeliveryRow,
    "status" | "attempts" | "error" | "sealed_token" | "callback" | "created_at"
  > {
  ageSeconds: number;
  dueInSeconds: number;
  circuit: Circuit | null;
}

/** Adds it, or finds it as an earlier claim left it. It is stored before a callback can come. */
export async function openDelivery(scope: Scope, delivery: NewDelivery): Promise<OpenDelivery> {
  const { status, attempts, error, sealed_token, callback, created_at, due_at } = deliveries;
  const opened = await scope.db
    .insert(deliveries)
    .values({ ...delivery, project_id: scope.projectId, status: "sending" })
    .onConflictDoUpdate({ target: deliveries.id, set: { job_id: delivery.job_id } })
    .returning({
      ...{ status, attempts, error, sealed_token, callback, created_at },
      ageSeconds: sql<number>`extract(epoch from now() - ${created_at})::float8`,
      dueInSeconds: sql<number>`coalesce(extract(epoch from ${due_at} - now()), 0)::float8`,
      circuit: circuitOf(scope, delivery.endpoint),
    });
  return only(opened);
}

export interface Progress {
  status: DeliveryRow["status"];
  attempt?: DeliveryAttempt;
  error?: string;
  dueInSeconds?: number;
}

/** Returns the callback, if one has come. */
export async function recordProgress(
  scope: Scope,
  id: string,
  { status, attempt, error, dueInSeconds }: Progress,
): Promise<string | null> {
  const isOpen = isNull(deliveries.callback);
  const dueAt = dueInSeconds === undefined ? sql`null::timestamptz` : secondsFromNow(dueInSeconds);
  const [row] = await scope.db
    .update(deliveries)
    .set({
      status: sql`case when ${isOpen} then ${status} else ${deliveries.status} end`,
      error: sql`case when ${isOpen} then ${error ?? null}::text end`,
      due_at: sql`case when ${isOpen} then ${dueAt} end`,
      attempts: sql`${deliveries.attempts} || ${asJsonb(attempt ? [attempt] : [])}`,
    })
    .where(owned(scope, deliveries, eq(deliveries.id, id)))
    .returning({ callback: deliveries.callback });
  return row?.callback ?? null;
}

const IS_OPEN = inArray(deliveries.status, ["sending", "retrying", "awaiting_callback"]);

/** Returns false if the delivery is over, or the time for its callback is. */
export async function storeCallback(scope: Scope, id: string, callback: string): Promise<boolean> {
  const isInTime = sql`(${deliveries.status} <> 'awaiting_callback' or ${deliveries.due_at} > now())`;
  const stored = await scope.db
    .update(deliveries)
    .set({ status: "answered", callback, error: null, due_at: null })
    .where(owned(scope, deliveries, eq(deliveries.id, id), IS_OPEN, isInTime))
    .returning({ id: deliveries.id });
  return stored.length > 0;
}

/** Returns false if the delivery is over. */
export async function makeDueNow(scope: Scope, id: string): Promise<boolean> {
  const changed = await scope.db
    .update(deliveries)
    .set({ status: "retrying", due_at: sql`now()` })
    .where(owned(scope, deliveries, eq(deliveries.id, id), IS_OPEN))
    .returning({ id: deliveries.id });
  return changed.length > 0;
}
