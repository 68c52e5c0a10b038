import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { ModelError } from "../../schemas/generation.ts";
import { exists } from "./files.ts";
import { LANGUAGE_MODEL, type Selection } from "./selection.ts";

/** Whether `model` has the form owner/name. Start a relative path with ./ to rule that out. */
export function isHubId(model: string): boolean {
  return /^\w[\w.-]*\/\w[\w.-]*$/.test(model) && !model.includes("..");
}

/** The folder of a local model, or of a hub model, which is downloaded if need be. */
export async function resolveModel(
  model: string,
  selection: Selection = LANGUAGE_MODEL,
): Promise<string> {
  // The form alone decides, so that a caller who may name only hub models cannot reach a folder.
  if (isHubId(model)) {
    const { resolveHubModel } = await import("./hub.ts");
    return resolveHubModel(model, selection);
  }
  if (model !== "" && (await exists(model)) && (await stat(model)).isDirectory()) {
    return resolve(model);
  }
  throw new ModelError(
    `"${model}" is neither a folder nor a hub id. Give the path of a Hugging Face model folder, ` +
      "or an id such as HuggingFaceTB/SmolLM2-135M-Instruct.",
  );
}
