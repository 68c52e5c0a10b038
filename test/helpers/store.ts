import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import postgres from "postgres";
import { randomHex } from "../../schemas/ids.ts";

type Variables = Record<string, string>;

const SERVER_VARIABLES = [
  "DATABASE_URL",
  "S3_BUCKET",
  "S3_ENDPOINT",
  "AWS_REGION",
  "AWS_DEFAULT_REGION",
  "AWS_ACCESS_KEY_ID",
  "AWS_SECRET_ACCESS_KEY",
  "AWS_SESSION_TOKEN",
];

export interface TestStore {
  /** Settings that select it. */
  env: Variables;
  remove(): Promise<void>;
}

/** The settings of the Postgres and S3 that the tests were pointed at. Empty if there are none. */
export function givenServers(): Variables {
  if (process.env.TEST_SERVERS) return JSON.parse(process.env.TEST_SERVERS);
  const entries = SERVER_VARIABLES.map((name) => [name, process.env[name]]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

/** Renames those settings, so that a child process reaches a server only through a store's `env`. */
export function hideGivenServers(): void {
  process.env.TEST_SERVERS = JSON.stringify(givenServers());
  for (const name of SERVER_VARIABLES) delete process.env[name];
}

async function asAdministrator(serverUrl: string, statement: string) {
  const sql = postgres(serverUrl, { max: 1, onnotice: () => {} });
  await sql.unsafe(statement).finally(() => sql.end());
}

/**
 * A fresh database and blob store, on the servers that `servers` names and embedded otherwise:
 * `createStore({})` is always embedded. Stores share the bucket, each under its own prefix.
 */
export async function createStore(servers: Variables = givenServers()): Promise<TestStore> {
  const folder = await mkdtemp(join(tmpdir(), "rollyard-test-"));
  const env: Variables = { ...servers, ROLLYARD_DATA: folder };
  const serverUrl = servers.DATABASE_URL;
  const name = `test_${randomHex(8)}`;
  if (serverUrl) {
    await asAdministrator(serverUrl, `create database ${name}`);
    const url = new URL(serverUrl);
    url.pathname = name;
    env.DATABASE_URL = url.href;
  } else if (process.env.TEST_EMPTY_DATABASE) {
    await cp(process.env.TEST_EMPTY_DATABASE, join(folder, "database"), { recursive: true });
  }
  return {
    env,
    async remove() {
      if (serverUrl) await asAdministrator(serverUrl, `drop database ${name} with (force)`);
      await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
