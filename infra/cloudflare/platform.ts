import type { BlobStore } from "../../db/blobs/store.ts";
import type { Database } from "../../db/database.ts";
import { isMigrated } from "../../db/migrations/migrate.ts";
import { connectPostgres } from "../../db/postgres.ts";
import { causeOf } from "../../functions/log.ts";
import { Metrics } from "../../functions/metrics.ts";
import type { Platform } from "../../functions/platform.ts";
import { inlineSandboxes } from "../../functions/rewards/sandbox/inline.ts";
import { attachBucket } from "../shared/blobs.ts";
import { assemblePlatform } from "../shared/platform.ts";
import { type DisklessSettings, readDisklessSettings } from "../shared/settings.ts";
import type { Bindings } from "./bindings.ts";
import { outboundByName } from "./outbound.ts";
import { hasReadCache } from "./read-cache.ts";

// Hyperdrive holds the real pool. Two, so that leases are renewed while a transaction waits.
const DATABASE_CONNECTIONS = 2;
// All the invocations of an isolate share 128 MB.
const MAX_BODY_BYTES_IN_MEMORY = 8 * 2 ** 20;

export interface Invocation {
  platform: Platform;
  settings: DisklessSettings;
}

/** Of this isolate, and not of one invocation. */
const metrics = new Metrics();
/** Set once this isolate has checked the stores. Only a result may cross requests, no promise. */
let checkedBlobs: BlobStore | undefined;

function settingsOf({ HYPERDRIVE, WAKE_UPS, ...variables }: Bindings): DisklessSettings {
  if (!HYPERDRIVE || !WAKE_UPS) {
    throw new Error("Bind HYPERDRIVE and WAKE_UPS, as Rollyard's wrangler.toml does.");
  }
  // A Worker is public, so it must not get the defaults of loopback.
  const fixed = { HOST: "0.0.0.0", DATABASE_URL: HYPERDRIVE.connectionString };
  const settings = readDisklessSettings({ ...variables, ...fixed });
  if (!settings.s3.credentials) {
    throw new Error("Set the secrets AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
  }
  return settings;
}

async function checkStores(db: Database, settings: DisklessSettings): Promise<BlobStore> {
  const isCurrent = await isMigrated(db).catch((error: unknown) => {
    throw new Error(`Postgres cannot be reached through Hyperdrive (${causeOf(error)}).`);
  });
  // Migrations take an advisory lock, which Hyperdrive does not support.
  if (!isCurrent) {
    throw new Error(
      "The database is not up to date. Run `rollyard migrate` with its DATABASE_URL.",
    );
  }
  const blobs = await attachBucket(db, settings.s3);
  if (await hasReadCache(db)) {
    throw new Error(
      "Hyperdrive answers reads from its cache, so revoked keys would work and finished rollouts " +
        "would look queued. Run `wrangler hyperdrive update ID --caching-disabled true`.",
    );
  }
  return blobs;
}

/**
 * A socket cannot outlive its invocation, so each has a platform of its own. The runtime closes
 * the sockets, once a streamed reply has ended too.
 */
export async function openInvocation(bindings: Bindings): Promise<Invocation> {
  const settings = settingsOf(bindings);
  const pool = { maxConnections: DATABASE_CONNECTIONS, isPooled: true };
  const { db } = connectPostgres(settings.databaseUrl, pool);
  checkedBlobs ??= await checkStores(db, settings);
  const platform = await assemblePlatform(settings, {
    db,
    blobs: checkedBlobs,
    outbound: outboundByName(settings.allowList),
    sandboxes: inlineSandboxes(async () => (await import("./quickjs.ts")).quickJs),
    apiKey: settings.apiKey,
    // A Worker gets no notice of its end.
    stopping: new AbortController().signal,
  });
  return {
    platform: { ...platform, metrics, maxBodyBytesInMemory: MAX_BODY_BYTES_IN_MEMORY },
    settings,
  };
}
