// Vitest's global set-up. Creating an embedded database takes seconds and copying one does not, so
// one is made here for all test files, and kept for as long as the installed packages.
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { sha256Of } from "../../functions/hash.ts";
import { hideGivenServers } from "./store.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const CACHE = join(ROOT, "node_modules/.cache/rollyard");
const MADE_FROM = ["node_modules/@electric-sql/pglite/package.json", "infra/node/init-embedded.js"];

async function create(template: string) {
  const { openEmbedded } = await import("../../infra/node/embedded.ts");
  await mkdir(CACHE, { recursive: true });
  const draft = await mkdtemp(join(CACHE, "draft-"));
  await (await openEmbedded(draft)).close();
  await rename(join(draft, "database"), template).catch((error: unknown) => {
    // Another test run may have been quicker.
    if (!existsSync(template)) throw error;
  });
  await rm(draft, { recursive: true });
}

export default async function setup() {
  hideGivenServers();
  const sources = await Promise.all(MADE_FROM.map((path) => readFile(join(ROOT, path), "utf8")));
  const template = join(CACHE, `database-${sha256Of(sources.join()).slice(0, 12)}`);
  if (!existsSync(template)) await create(template);
  process.env.TEST_EMPTY_DATABASE = template;
}
