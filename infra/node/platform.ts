import { join } from "node:path";
import { attachBlobStore } from "../../db/blobs/attach.ts";
import { folderStore } from "../../db/blobs/folder.ts";
import type { BlobStore } from "../../db/blobs/store.ts";
import { DEFAULT_PROJECT } from "../../db/projects.ts";
import { expireAllLeases } from "../../db/rollouts/lease.ts";
import type { Caller } from "../../functions/auth.ts";
import { sha256Of } from "../../functions/hash.ts";
import { jsonLog } from "../../functions/log.ts";
import { Metrics } from "../../functions/metrics.ts";
import type { Platform } from "../../functions/platform.ts";
import { PRESETS } from "../../functions/recipes/presets.ts";
import { createSecretBox } from "../../functions/secrets.ts";
import { Signals } from "../../functions/signals.ts";
import { openDatabase } from "./database.ts";
import { onnxModels } from "./local-models.ts";
import { guardedOutbound } from "./outbound.ts";
import { apiKeyOf, secretKeysOf } from "./saved-keys.ts";
import type { Settings } from "./settings.ts";

export interface NodePlatform {
  platform: Platform & { configuredKeys: Map<string, Caller> };
  apiKey: string;
  close(): Promise<void>;
}

async function openBlobs({
  s3,
  dataFolder,
}: Settings): Promise<{ blobs: BlobStore; where: string }> {
  if (s3) {
    const { s3Store } = await import("../../db/blobs/s3.ts");
    return { blobs: s3Store(s3), where: `The bucket "${s3.bucket}"` };
  }
  const folder = join(dataFolder, "blobs");
  return { blobs: folderStore(folder), where: folder };
}

export async function openPlatform(
  settings: Settings,
  stopping: AbortSignal,
): Promise<NodePlatform> {
  const apiKey = await apiKeyOf(settings);
  const [secretKey, ...earlierSecretKeys] = await secretKeysOf(settings, apiKey);
  const secrets = await createSecretBox(secretKey, earlierSecretKeys);
  const { blobs: store, where } = await openBlobs(settings);
  const isOnlyInstance = settings.databaseUrl === undefined;

  const { db, close: closeDatabase } = await openDatabase(settings);
  let blobs: BlobStore;
  try {
    blobs = await attachBlobStore(db, store, where);
    if (isOnlyInstance) await expireAllLeases(db);
  } catch (error) {
    await closeDatabase();
    throw error;
  }

  const outbound = guardedOutbound(settings.allowList);
  const localModels = onnxModels(settings);
  const operator: Caller = { projectId: DEFAULT_PROJECT, scope: "admin", isOperator: true };
  return {
    apiKey,
    platform: {
      db,
      blobs,
      outbound,
      secrets,
      signals: new Signals(),
      log: jsonLog(settings.logLevel),
      metrics: new Metrics(),
      presets: PRESETS,
      localModels,
      isOnlyInstance,
      configuredKeys: new Map([[sha256Of(apiKey), operator]]),
      rolloutLeaseSeconds: settings.rolloutLeaseSeconds,
      stopping,
    },
    async close() {
      await Promise.all([outbound.close(), localModels.close()]);
      await closeDatabase();
    },
  };
}
