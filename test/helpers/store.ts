import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import postgres from "postgres";
import { randomHex } from "../../schemas/ids.ts";

export interface TestStore {
  /** Settings that select it. */
  env: Record<string, string>;
  remove(): Promise<void>;
}

async function asAdministrator(serverUrl: string, statement: string) {
  const sql = postgres(serverUrl, { max: 1, onnotice: () => {} });
  await sql.unsafe(statement).finally(() => sql.end());
}

/** A fresh database and blob store: embedded, or on the servers that TEST_DATABASE_URL and TEST_S3_ENDPOINT name. */
export async function createStore({
  postgresUrl = process.env.TEST_DATABASE_URL,
  s3Endpoint = process.env.TEST_S3_ENDPOINT,
} = {}): Promise<TestStore> {
  const folder = await mkdtemp(join(tmpdir(), "rollyard-test-"));
  const env: Record<string, string> = { ROLLYARD_DATA: folder };
  const name = `test_${randomHex(8)}`;
  if (postgresUrl) {
    await asAdministrator(postgresUrl, `create database ${name}`);
    env.DATABASE_URL = new URL(name, postgresUrl).href;
  } else if (process.env.TEST_EMPTY_DATABASE) {
    await cp(process.env.TEST_EMPTY_DATABASE, join(folder, "database"), { recursive: true });
  }
  if (s3Endpoint) {
    const { S3 } = await import("@aws-sdk/client-s3");
    const credentials = { accessKeyId: "rollyard", secretAccessKey: "rollyard-test" };
    const Bucket = name.replace("_", "-");
    const s3 = new S3({
      endpoint: s3Endpoint,
      region: "us-east-1",
      forcePathStyle: true,
      credentials,
    });
    await s3.createBucket({ Bucket });
    env.S3_BUCKET = Bucket;
    env.S3_ENDPOINT = s3Endpoint;
    env.AWS_ACCESS_KEY_ID = credentials.accessKeyId;
    env.AWS_SECRET_ACCESS_KEY = credentials.secretAccessKey;
  }
  return {
    env,
    async remove() {
      if (postgresUrl) await asAdministrator(postgresUrl, `drop database ${name} with (force)`);
      await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
