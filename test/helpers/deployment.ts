import { sql } from "drizzle-orm";
import { onTestFinished } from "vitest";
import { Client } from "../../clients/typescript/client.ts";
import { query } from "../../db/database.ts";
import { newApiKey } from "../../functions/auth.ts";
import { openDatabase } from "../../infra/node/database.ts";
import { readSettings } from "../../infra/node/settings.ts";
import { type CallOptions, callApi } from "./api.ts";
import { startInferenceServer } from "./inference-server.ts";
import { type Runtime, startInstance } from "./runtime.ts";
import type { Service } from "./services-process.ts";
import { createStore } from "./store.ts";

/** For one test: a fresh store, an inference server, and any number of instances on them. */
export async function createDeployment({ isMigrated = true } = {}) {
  const store = await createStore();
  const inference = await startInferenceServer();
  const apiKey = newApiKey();
  const services: Service[] = [];
  onTestFinished(async () => {
    await Promise.all(services.map((service) => service.kill()));
    await inference.close();
    await store.remove();
  });

  /** On the embedded store, only while no instance runs. */
  async function run(...statements: string[]) {
    const { db, close } = await openDatabase(readSettings(store.env));
    try {
      let rows = [];
      for (const statement of statements) rows = [...(await query(db, sql.raw(statement)))];
      return rows;
    } finally {
      await close();
    }
  }

  async function start(runtime: Runtime, env: Record<string, string> = {}) {
    const instance = await startInstance(runtime, {
      ...store.env,
      ROLLYARD_API_KEY: apiKey,
      ...env,
    });
    services.push(instance.service);
    return {
      ...instance,
      inference,
      client: new Client({ url: instance.url, apiKey, retrySeconds: 0 }),
      call: (method: string, path: string, options?: CallOptions) =>
        callApi(instance, method, path, options),
    };
  }

  if (isMigrated && store.env.DATABASE_URL) await run();
  return { store, inference, start, sql: run };
}
