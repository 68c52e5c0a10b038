// The global set-up of the runtimes' tests: builds the Worker as `wrangler deploy` would.
import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { QUIET, ROOT } from "../helpers/runtime.ts";
import { givenServers, hideGivenServers } from "../helpers/store.ts";

const WRANGLER = join(ROOT, "test/runtimes/node_modules/wrangler/bin/wrangler.js");

export default async function setup() {
  // Each project lists this set-up, and the first does it.
  if (process.env.TEST_WORKER_FOLDER) return undefined;
  hideGivenServers();
  const { DATABASE_URL, S3_BUCKET } = givenServers();
  if (!DATABASE_URL || !S3_BUCKET) {
    throw new Error(
      "Deno and workerd have no embedded store. Set DATABASE_URL and S3_BUCKET, or run " +
        "`npx tsx test/helpers/services-cli.ts npm run test:runtimes`.",
    );
  }
  const folder = await mkdtemp(join(tmpdir(), "rollyard-test-worker-"));
  Object.assign(process.env, QUIET, { TEST_WORKER_FOLDER: folder, WRANGLER_LOG_PATH: folder });
  const deploy = [WRANGLER, "deploy", "--dry-run", "--outdir", folder];
  const remove = () => rm(folder, { recursive: true, force: true });
  await promisify(execFile)(process.execPath, deploy, { cwd: ROOT }).catch(async (error) => {
    await remove();
    throw error;
  });

  const { unstable_getMiniflareWorkerOptions } = await import("wrangler");
  const { workerOptions } = unstable_getMiniflareWorkerOptions(join(ROOT, "wrangler.toml"));
  await writeFile(join(folder, "options.json"), JSON.stringify(workerOptions));
  return remove;
}
