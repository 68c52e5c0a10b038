// Checks that read only configurations and safetensors headers, and need no ONNX Runtime.

import type { WeightsFolder } from "../engine.ts";
import { indexAdapter } from "./adapter.ts";
import { readArchitecture } from "./architecture.ts";
import { parameterCount } from "./layout.ts";
import { indexModel, requireSameArchitecture } from "./model-folder.ts";
import { requireTokenizer } from "./text-files.ts";

/** Throws a ModelError unless the engine can run the model in `folder`. */
export async function inspectModel(folder: string): Promise<{ parameters: number }> {
  const architecture = await readArchitecture(folder);
  await indexModel(folder, architecture);
  await requireTokenizer(folder);
  return { parameters: parameterCount(architecture) };
}

/** Throws a ModelError unless `weights` fit the model in `modelFolder`. */
export async function inspectWeights(modelFolder: string, weights: WeightsFolder): Promise<void> {
  const architecture = await readArchitecture(modelFolder);
  if (weights.format === "lora") {
    await indexAdapter(weights.folder, architecture);
    return;
  }
  await requireSameArchitecture(weights.folder, architecture);
  await indexModel(weights.folder, architecture);
}
