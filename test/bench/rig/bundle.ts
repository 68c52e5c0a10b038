import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import type { Defer } from "./cleanup.ts";

/** In here, a bundle finds the packages that it leaves out. */
const CACHE = fileURLToPath(new URL("../../../node_modules/.cache/rollyard", import.meta.url));
const DEFINE_REQUIRE = `import { createRequire as requireFrom } from "node:module";
const require = requireFrom(import.meta.url);`;

/**
 * Makes one JavaScript file of a program that is started often, as that starts several times
 * faster. It can use neither the embedded database nor an ONNX model.
 */
export async function bundle(defer: Defer, entry: URL): Promise<string> {
  await mkdir(CACHE, { recursive: true });
  const folder = await mkdtemp(join(CACHE, "bundle-"));
  defer(() => rm(folder, { recursive: true }));
  const outfile = join(folder, "main.mjs");
  await build({
    entryPoints: [fileURLToPath(entry)],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    external: ["onnxruntime-node", "*/embedded.ts"],
    banner: { js: DEFINE_REQUIRE },
  });
  return outfile;
}
