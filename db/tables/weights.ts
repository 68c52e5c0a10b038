import { sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  index,
  integer,
  jsonb,
  pgTable,
  primaryKey,
  text,
} from "drizzle-orm/pg-core";
import type { Folder } from "../../schemas/files.ts";
import type { PublishRequest, Weights } from "../../schemas/learner.ts";
import { shared } from "./columns.ts";
import { runReference } from "./runs.ts";

/** Outlives the versions, so that no number is used twice. */
export const versionCounters = pgTable(
  "version_counters",
  { ...shared.project(), policy: text().notNull(), last_version: integer().notNull() },
  (table) => [primaryKey({ columns: [table.project_id, table.policy] })],
);

/** Version 0, the base model, has no row. */
export const policyVersions = pgTable(
  "policy_versions",
  {
    ...runReference.columns(),
    policy: text().notNull(),
    version: integer().notNull(),
    /** The policy's definition whose model these weights fit. */
    definition_version: integer(),
    steps_done: integer().notNull(),
    format: text().$type<PublishRequest["format"]>().notNull(),
    uri: text(),
    /** What an embedded sampler loads. An external version keeps those of the one before. */
    weights: jsonb().$type<Weights>(),
    abandoned: boolean().notNull().default(false),
    /** Retention has taken its weights. */
    released: boolean().notNull().default(false),
    ...shared.created(),
  },
  (table) => [
    primaryKey({ columns: [table.project_id, table.policy, table.version] }),
    index().on(table.run_id, table.steps_done),
    index("policy_versions_weights").on(sql`(weights->>'uri')`),
  ],
);
export type PolicyVersionRow = typeof policyVersions.$inferSelect;

export const checkpoints = pgTable(
  "checkpoints",
  {
    ...runReference.columns(),
    seq: shared.seq().seq.primaryKey(),
    policy: text().notNull(),
    steps_done: integer().notNull(),
    uri: text().notNull(),
    abandoned: boolean().notNull().default(false),
    ...shared.created(),
  },
  (table) => [index().on(table.run_id, table.steps_done)],
);

export const files = pgTable(
  "files",
  {
    id: text().primaryKey(),
    ...runReference.columns(),
    blob_key: text().notNull(),
    bytes: bigint({ mode: "number" }).notNull(),
    sha256: text().notNull(),
    ...shared.created(),
  },
  (table) => [index().on(table.run_id), index().on(table.blob_key)],
);
export type FileRow = typeof files.$inferSelect;

export const folders = pgTable(
  "folders",
  {
    id: text().primaryKey(),
    ...runReference.columns(),
    files: jsonb().$type<Folder["files"]>().notNull(),
    ...shared.created(),
  },
  (table) => [index().on(table.run_id)],
);
export type FolderRow = typeof folders.$inferSelect;
