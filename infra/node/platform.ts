import { join } from "node:path";
import { attachBlobStore } from "../../db/blobs/attach.ts";
import { folderStore } from "../../db/blobs/folder.ts";
import type { BlobStore } from "../../db/blobs/store.ts";
import type { Database } from "../../db/database.ts";
import { expireAllLeases } from "../../db/rollouts/lease.ts";
import { assemblePlatform, type OwnPlatform } from "../shared/platform.ts";
import { openDatabase } from "./database.ts";
import { onnxModels } from "./local-models.ts";
import { guardedOutbound } from "./outbound.ts";
import { nodeSandboxes } from "./sandbox/sandboxes.ts";
import { apiKeyOf, savedSecretKey } from "./saved-keys.ts";
import type { Settings } from "./settings.ts";

export interface NodePlatform {
  platform: OwnPlatform;
  apiKey: string;
  close(): Promise<void>;
}

async function openBlobs(db: Database, { s3, dataFolder }: Settings): Promise<BlobStore> {
  // The S3 client takes a while to load.
  if (s3) return (await import("../shared/blobs.ts")).attachBucket(db, s3);
  const folder = join(dataFolder, "blobs");
  return attachBlobStore(db, folderStore(folder), folder);
}

export async function openPlatform(
  settings: Settings,
  stopping: AbortSignal,
): Promise<NodePlatform> {
  const isEmbedded = settings.databaseUrl === undefined;
  const apiKey = await apiKeyOf(settings);
  const fallbackSecretKey = isEmbedded ? await savedSecretKey(settings) : undefined;

  const { db, close: closeDatabase } = await openDatabase(settings);
  let blobs: BlobStore;
  try {
    blobs = await openBlobs(db, settings);
    if (isEmbedded) await expireAllLeases(db);
  } catch (error) {
    await closeDatabase();
    throw error;
  }

  const outbound = guardedOutbound(settings.allowList);
  const localModels = onnxModels(settings);
  const sandboxes = nodeSandboxes();
  const parts = {
    db,
    blobs,
    outbound,
    localModels,
    sandboxes,
    stopping,
    apiKey,
    fallbackSecretKey,
  };
  return {
    apiKey,
    platform: await assemblePlatform(settings, parts),
    async close() {
      await Promise.all([outbound.close(), localModels.close(), sandboxes.close()]);
      await closeDatabase();
    },
  };
}
