// Deno uses this too. Workers import their modules instead: see infra/cloudflare/quickjs.ts.
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";

/** Compiles a package's WebAssembly when it is first asked for. */
function compiledOnce(specifier: string): () => Promise<WebAssembly.Module> {
  let compiled: Promise<WebAssembly.Module> | undefined;
  return () => {
    compiled ??= readFile(createRequire(import.meta.url).resolve(specifier)).then((bytes) =>
      WebAssembly.compile(bytes),
    );
    return compiled;
  };
}

export const quickJsModule = compiledOnce("@jitl/quickjs-wasmfile-release-sync/wasm");
export const sqliteModule = compiledOnce("sql.js/dist/sql-wasm.wasm");
