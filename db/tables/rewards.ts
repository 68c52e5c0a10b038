import { sql } from "drizzle-orm";
import {
  bigint,
  index,
  integer,
  jsonb,
  pgTable,
  primaryKey,
  text,
  timestamp,
} from "drizzle-orm/pg-core";
import type { DeliveryAttempt, DeliveryStatus } from "../../schemas/delivery.ts";
import type { RescoreCounts, RescoreStatus } from "../../schemas/rescore.ts";
import { shared } from "./columns.ts";
import type { Need, ScoringSpec } from "./rollouts.ts";

/** One request to a webhook, through all its attempts. */
export const deliveries = pgTable(
  "deliveries",
  {
    id: text().primaryKey(),
    ...shared.project(),
    ...shared.seq(),
    rollout_id: text().notNull(),
    /** The row of the queue that waits for it: the rollout's own, or one of a rescore. */
    job_id: text().notNull(),
    reward_name: text().notNull(),
    reward_version: integer().notNull(),
    endpoint: text().notNull(),
    trajectory_ids: jsonb().$type<string[]>().notNull(),
    status: text().$type<Exclude<DeliveryStatus, "abandoned">>().notNull(),
    attempts: jsonb().$type<DeliveryAttempt[]>().notNull().default([]),
    due_at: timestamp({ withTimezone: true }),
    error: text(),
    /** The credential in its callback URL. Null if the protocol has no callbacks. */
    sealed_token: text(),
    /** What came by callback, as JSON. */
    callback: text(),
    ...shared.created(),
  },
  (table) => [
    index().on(table.project_id, table.seq),
    index().on(table.rollout_id),
    index("deliveries_unanswered").on(table.project_id, table.seq).where(sql`status <> 'answered'`),
  ],
);
export type DeliveryRow = typeof deliveries.$inferSelect;

/** An endpoint, which is the hash of a URL, has a row here from a failure to its next success. */
export const circuits = pgTable(
  "circuits",
  {
    ...shared.project(),
    endpoint: text().notNull(),
    failures: integer().notNull(),
    error: text().notNull(),
    opened_at: timestamp({ withTimezone: true }),
    /** While it is open, when one call may try the endpoint. */
    probe_at: timestamp({ withTimezone: true }),
  },
  (table) => [primaryKey({ columns: [table.project_id, table.endpoint] })],
);

/** The calls in flight to an endpoint that has a max_concurrency. */
export const callSlots = pgTable(
  "call_slots",
  {
    ...shared.project(),
    endpoint: text().notNull(),
    slot: integer().notNull(),
    holder: text().notNull(),
    held_until: timestamp({ withTimezone: true }).notNull(),
  },
  (table) => [primaryKey({ columns: [table.project_id, table.endpoint, table.slot] })],
);

export type RescoreSource =
  { rollout_ids: string[] } | { run_id: string; from_step: number | null; to_step: number | null };

export const rescores = pgTable(
  "rescores",
  {
    id: text().primaryKey(),
    ...shared.project(),
    ...shared.seq(),
    status: text().$type<RescoreStatus>().notNull(),
    spec: jsonb().$type<ScoringSpec>().notNull(),
    needs: jsonb().$type<Need[]>().notNull(),
    source: jsonb().$type<RescoreSource>().notNull(),
    /** The `seq` of the last rollout that was queued. */
    cursor: bigint({ mode: "number" }).notNull().default(0),
    counts: jsonb().$type<RescoreCounts>().notNull(),
    last_error: text(),
    ...shared.created(),
  },
  (table) => [index().on(table.project_id, table.seq), index().on(table.status)],
);
export type RescoreRow = typeof rescores.$inferSelect;
