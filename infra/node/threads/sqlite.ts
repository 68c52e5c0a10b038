import { createRequire } from "node:module";
import type { Sqlite } from "../../../functions/rewards/sql/run.ts";
import { sqliteModule } from "./wasm.ts";

/**
 * Loads sql.js anew, because it keeps one engine for good, and an engine's settings and files
 * would pass from one project's job to the next.
 */
export async function openSqlite(): Promise<Sqlite> {
  const require = createRequire(import.meta.url);
  const initialise = require("sql.js");
  delete require.cache[require.resolve("sql.js")];
  const module = await sqliteModule();
  const { Database } = await initialise({
    instantiateWasm(imports: WebAssembly.Imports, done: (ready: WebAssembly.Instance) => void) {
      done(new WebAssembly.Instance(module, imports));
    },
  });
  return new Database();
}
