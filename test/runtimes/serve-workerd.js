// Serves the built Worker on workerd, with the bindings of wrangler.toml and the settings of the
// environment.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Miniflare } from "miniflare";

const { TEST_WORKER_FOLDER: folder, TEST_INSPECTOR_PORT, DATABASE_URL, PORT } = process.env;
const options = JSON.parse(readFileSync(join(folder, "options.json"), "utf8"));
const settings = Object.entries(process.env).filter(([name]) => /^(ROLLYARD|S3|AWS)_/.test(name));

const { queueConsumers, hyperdrives, ...configured } = options;
// Straight to Postgres. Miniflare's Hyperdrive only relays, and a reset connection crashes it.
const databases = Object.keys(hyperdrives).map((name) => [
  name,
  { connectionString: DATABASE_URL },
]);
const rollyard = {
  ...configured,
  name: "rollyard",
  modulesRoot: folder,
  modules: [
    { type: "ESModule", path: join(folder, "worker.js") },
    ...readdirSync(folder)
      .filter((name) => name.endsWith(".wasm"))
      .map((name) => ({ type: "CompiledWasm", path: join(folder, name) })),
  ],
  bindings: { ...options.bindings, ...Object.fromEntries([...settings, ...databases]) },
};

// Miniflare's queue runs one consumer at a time. This hands each batch on without waiting for it,
// as Cloudflare's does once it has scaled out.
const dispatcher = {
  name: "dispatcher",
  compatibilityDate: options.compatibilityDate,
  compatibilityFlags: ["service_binding_extra_handlers", "queue_consumer_no_wait_for_wait_until"],
  queueConsumers,
  serviceBindings: { ROLLYARD: "rollyard" },
  modules: true,
  script: `export default {
    queue({ queue, messages }, env, ctx) {
      const copies = messages.map(({ id, timestamp, body, attempts }) => ({ id, timestamp, body, attempts }));
      ctx.waitUntil(env.ROLLYARD.queue(queue, copies));
    },
  };`,
};

const miniflare = new Miniflare({
  workers: [rollyard, dispatcher],
  host: "127.0.0.1",
  port: Number(PORT),
  inspectorPort: TEST_INSPECTOR_PORT && Number(TEST_INSPECTOR_PORT),
  // GET /cdn-cgi/handler/scheduled fires the cron trigger.
  unsafeTriggerHandlers: true,
  cf: false,
});
await miniflare.ready;
