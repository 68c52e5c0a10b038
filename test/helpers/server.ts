import { type RunningServer, startServer } from "../../infra/node/server.ts";
import { readSettings } from "../../infra/node/settings.ts";
import { createStore, type TestStore } from "./store.ts";

export interface TestServerOptions {
  env?: Record<string, string>;
  /** False leaves the queue to the test, which the settings do not allow on the embedded store. */
  drivesRollouts?: boolean;
  /** Parts of the platform to replace, such as `localModels`. */
  platform?: Parameters<typeof startServer>[1];
  /** One that outlives this server. By default it gets its own. */
  store?: TestStore;
}

export interface TestServer extends RunningServer {
  /** What it logged, in place of printing it. */
  logs: { level: string; message: string; fields?: Record<string, unknown> }[];
}

/** The real server, on a free port of loopback. */
export async function startTestServer(options: TestServerOptions = {}): Promise<TestServer> {
  const store = options.store ?? (await createStore());
  const settings = readSettings({
    PORT: "0",
    ROLLYARD_DRAIN_SECONDS: "0",
    ...store.env,
    ...options.env,
  });
  if (options.drivesRollouts === false) settings.role = "api";
  const logs: TestServer["logs"] = [];
  const server = await startServer(settings, {
    log: (level, message, fields) => void logs.push({ level, message, fields }),
    ...options.platform,
  });
  return {
    ...server,
    logs,
    async close() {
      await server.close();
      if (!options.store) await store.remove();
    },
  };
}
