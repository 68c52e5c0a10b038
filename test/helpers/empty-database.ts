// Vitest's global set-up. Creating an embedded database takes seconds and copying one does not, so
// one is made here for all test files.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openEmbedded } from "../../infra/node/embedded.ts";
import { hideGivenServers } from "./store.ts";

export default async function setup() {
  hideGivenServers();
  const folder = await mkdtemp(join(tmpdir(), "rollyard-test-template-"));
  await (await openEmbedded(folder)).close();
  process.env.TEST_EMPTY_DATABASE = join(folder, "database");
  return () => rm(folder, { recursive: true, force: true });
}
