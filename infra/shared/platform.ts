import { DEFAULT_PROJECT } from "../../db/projects.ts";
import type { Caller } from "../../functions/auth.ts";
import { sha256Of } from "../../functions/hash.ts";
import { jsonLog } from "../../functions/log.ts";
import { Metrics } from "../../functions/metrics.ts";
import type { Platform } from "../../functions/platform.ts";
import { PRESETS } from "../../functions/recipes/presets.ts";
import { createSecretBox } from "../../functions/secrets.ts";
import { Signals } from "../../functions/signals.ts";
import type { SharedSettings } from "./settings.ts";

/** What differs between runtimes. */
export interface RuntimeParts
  extends Pick<Platform, "db" | "blobs" | "outbound" | "sandboxes" | "stopping"> {
  apiKey: string;
  localModels?: Platform["localModels"];
  /**
   * Encrypts secrets when ROLLYARD_SECRET_KEY is not set, and always decrypts. By default the one
   * value that servers on a database are sure to share: the first admin key.
   */
  fallbackSecretKey?: string;
}

export type OwnPlatform = Platform & { configuredKeys: Map<string, Caller> };

const OPERATOR: Caller = { projectId: DEFAULT_PROJECT, scope: "admin", isOperator: true };

export async function assemblePlatform(
  settings: SharedSettings,
  { apiKey, fallbackSecretKey = apiKey, localModels = null, ...parts }: RuntimeParts,
): Promise<OwnPlatform> {
  const [secretKey = fallbackSecretKey, ...earlierSecretKeys] = settings.secretKeys;
  return {
    ...parts,
    localModels,
    secrets: await createSecretBox(secretKey, [...earlierSecretKeys, fallbackSecretKey]),
    signals: new Signals(),
    log: jsonLog(settings.logLevel),
    metrics: new Metrics(),
    presets: PRESETS,
    isOnlyInstance: settings.databaseUrl === undefined,
    configuredKeys: new Map([[sha256Of(apiKey), OPERATOR]]),
    publicUrl: settings.publicUrl,
    rolloutLeaseSeconds: settings.rolloutLeaseSeconds,
  };
}
