import { boolean, index, integer, pgTable, primaryKey, text, timestamp } from "drizzle-orm/pg-core";
import type { KeyScope } from "../../schemas/keys.ts";
import { shared } from "./columns.ts";

/** One row. */
export const installation = pgTable("installation", {
  only_row: boolean().primaryKey().default(true),
  /** Every blob of this database lies under it. */
  blob_prefix: text().notNull(),
});

export const projects = pgTable("projects", {
  id: text().primaryKey(),
  ...shared.seq(),
  name: text().notNull().unique(),
  requests_per_minute: integer(),
  max_backlog: integer(),
  retention_days: integer(),
  ...shared.created(),
});
export type ProjectRow = typeof projects.$inferSelect;

/** Apart from `projects`, because every request to a limited project writes it. */
export const requestRates = pgTable(
  "request_rates",
  {
    ...shared.project(),
    allowance: text().$type<"learner" | "other">().notNull(),
    /** When the requests so far will have been paid off at the project's rate. */
    paid_at: timestamp({ withTimezone: true }).notNull(),
  },
  (table) => [primaryKey({ columns: [table.project_id, table.allowance] })],
);

/** Housekeeping that one instance at a time does, a stretch at a time. */
export const chores = pgTable("chores", {
  name: text().primaryKey(),
  due_at: timestamp({ withTimezone: true }).notNull(),
  /** Where the pass that is under way goes on. */
  cursor: text().notNull().default(""),
});

export const apiKeys = pgTable(
  "api_keys",
  {
    id: text().primaryKey(),
    ...shared.project(),
    ...shared.seq(),
    name: text().notNull(),
    scope: text().$type<KeyScope>().notNull(),
    sha256: text().notNull().unique(),
    ...shared.created(),
    revoked_at: timestamp({ withTimezone: true }),
  },
  (table) => [index().on(table.project_id, table.seq)],
);
export type ApiKeyRow = typeof apiKeys.$inferSelect;

export const idempotencyKeys = pgTable(
  "idempotency_keys",
  {
    ...shared.project(),
    key: text().notNull(),
    request_sha256: text().notNull(),
    /** Encrypted: it may hold a new API key. */
    sealed_reply: text(),
    ...shared.created(),
  },
  (table) => [primaryKey({ columns: [table.project_id, table.key] }), index().on(table.created_at)],
);
