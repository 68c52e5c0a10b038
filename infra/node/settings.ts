import { delimiter, resolve } from "node:path";
import {
  type Environment,
  readSharedSettings,
  type SharedSettings,
  splitList,
} from "../shared/settings.ts";

export interface Settings extends SharedSettings {
  dataFolder: string;
  /** Folders that policies and versions may name; null is any. */
  modelRoots: string[] | null;
}

export function readSettings(env: Environment): Settings {
  const shared = readSharedSettings(env);
  const modelRoots = splitList(env.ROLLYARD_MODEL_ROOTS, delimiter) ?? (shared.isLocal ? null : []);
  return {
    ...shared,
    dataFolder: resolve(env.ROLLYARD_DATA || ".rollyard"),
    modelRoots: modelRoots?.map((root) => resolve(root)) ?? null,
  };
}
