import { bigserial, text, timestamp } from "drizzle-orm/pg-core";

/** Spread into a table. Functions, because Drizzle's column builders are mutable. */
export const shared = {
  project: () => ({ project_id: text().notNull() }),
  /** Orders the rows, and is the cursor of their list. */
  seq: () => ({ seq: bigserial({ mode: "number" }).notNull() }),
  created: () => ({ created_at: timestamp({ withTimezone: true }).notNull().defaultNow() }),
};
