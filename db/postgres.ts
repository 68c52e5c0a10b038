import { drizzle } from "drizzle-orm/postgres-js";
import postgres from "postgres";
import type { Database } from "./database.ts";

export interface Connection {
  db: Database;
  close(): Promise<void>;
}

export interface PostgresOptions {
  maxConnections?: number;
  /** The URL is that of a pooler, whose sessions are shared and take no settings of ours. */
  isPooled?: boolean;
}

// An instance that freezes inside a transaction must not hold a run's lock for ever.
const SESSION_SETTINGS = { idle_in_transaction_session_timeout: 30_000 };

export function connectPostgres(url: string, options: PostgresOptions = {}): Connection {
  const client = postgres(url, {
    max: options.maxConnections ?? 10,
    connect_timeout: 10,
    onnotice: () => {},
    connection: options.isPooled ? {} : SESSION_SETTINGS,
    // No column is an array, so a new connection need not first ask for the array types.
    fetch_types: false,
  });
  return { db: drizzle(client), close: () => client.end({ timeout: 5 }) };
}
