import { drizzle } from "drizzle-orm/postgres-js";
import postgres from "postgres";
import type { Database } from "./database.ts";

export interface Connection {
  db: Database;
  close(): Promise<void>;
}

export function connectPostgres(url: string, maxConnections = 10): Connection {
  const client = postgres(url, {
    max: maxConnections,
    connect_timeout: 10,
    onnotice: () => {},
    // An instance that freezes inside a transaction must not hold a run's lock for ever.
    connection: { idle_in_transaction_session_timeout: 30_000 },
  });
  return { db: drizzle(client), close: () => client.end({ timeout: 5 }) };
}
