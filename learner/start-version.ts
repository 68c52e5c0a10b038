// A run that starts from a published version goes on in that version's format.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { folderIdOf } from "../schemas/files.ts";
import type { PolicyVersion } from "../schemas/learner.ts";
import type { Training } from "../schemas/run.ts";
import { parseJson, validate } from "../schemas/validate.ts";
import type { Engine } from "./engine.ts";
import type { FolderStore } from "./folder-store.ts";

const AdapterConfig = z.looseObject({ r: z.int().positive(), lora_alpha: z.number().positive() });

/** Returns the folder that holds the weights: `scratch`, or one that is on this machine. */
export async function fetchVersion(
  { store, engine }: { store: FolderStore; engine: Engine },
  { version, format, uri }: PolicyVersion,
  scratch: string,
): Promise<string> {
  if (format !== "external" && uri !== null) {
    const folderId = folderIdOf(uri);
    if (folderId !== null) {
      await store.download(folderId, scratch);
      return scratch;
    }
    const folder = await engine.allowedFolder(uri);
    if (existsSync(folder)) return folder;
  }
  throw new Error(
    `The weights of start_version ${version} were not uploaded, and are not on this machine. ` +
      "Start the run from a version whose uri is an uploaded folder.",
  );
}

async function trainingFixedBy({ format }: PolicyVersion, folder: string): Promise<Training> {
  if (format !== "lora") return { method: "full" };
  const source = "The adapter_config.json of the start_version";
  const text = await readFile(join(folder, "adapter_config.json"), "utf8");
  const config = validate(AdapterConfig, parseJson(text, source), source);
  return { method: "lora", lora_rank: config.r, lora_alpha: config.lora_alpha };
}

/** Samplers put an adapter on the base model, so one trained on other weights would be wrong. */
export async function continueTraining(
  training: Training,
  version: PolicyVersion,
  folder: string,
): Promise<Training> {
  const fixed = await trainingFixedBy(version, folder);
  for (const [field, value] of Object.entries(fixed)) {
    const asked = training[field as keyof Training];
    if (asked !== undefined && asked !== value) {
      throw new Error(
        `The run asks for training.${field} ${asked}, but start_version ${version.version} has ` +
          `${value}. Start a run without that field, or from another version.`,
      );
    }
  }
  return { ...training, ...fixed };
}
