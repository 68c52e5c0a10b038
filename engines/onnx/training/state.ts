// What a trainer changes, and how that is saved and loaded.

import { rm } from "node:fs/promises";
import { join } from "node:path";
import { ModelError } from "../../../schemas/generation.ts";
import type { TrainerOptions } from "../../engine.ts";
import {
  ADAPTER_CONFIG_FILE,
  type Adapter,
  readAdapter,
  writeAdapter,
} from "../../models/adapter.ts";
import type { Architecture } from "../../models/architecture.ts";
import { exists } from "../../models/files.ts";
import type { Tensors } from "../../models/floats.ts";
import { newAdapter } from "../../models/initialise.ts";
import { readModel, requireSameArchitecture, writeModel } from "../../models/model-folder.ts";
import { arrangeWeights, type Weights } from "../transformer/weights.ts";
import { AdamW, OPTIMIZER_FILE } from "./adamw.ts";
import { checkLora } from "./checks.ts";

export interface TrainingState {
  architecture: Architecture;
  model: Tensors;
  /** With an adapter, `model` is frozen. */
  adapter: Adapter | null;
  weights: Weights;
  optimizer: AdamW;
}

function stateOf(
  architecture: Architecture,
  model: Tensors,
  adapter: Adapter | null,
): TrainingState {
  const weights = arrangeWeights(architecture, model, adapter);
  return { architecture, model, adapter, weights, optimizer: new AdamW(adapter?.tensors ?? model) };
}

export async function initialState(
  architecture: Architecture,
  { modelFolder, lora, seed }: TrainerOptions,
): Promise<TrainingState> {
  if (lora) checkLora(lora);
  const model = await readModel(modelFolder, architecture);
  return stateOf(architecture, model, lora && newAdapter(architecture, lora, seed));
}

export async function saveState(
  { architecture, model, adapter, optimizer }: TrainingState,
  { modelFolder, modelName }: TrainerOptions,
  { folder, withOptimizer }: { folder: string; withOptimizer: boolean },
): Promise<void> {
  if (adapter)
    await writeAdapter(folder, adapter, { name: modelName, layers: architecture.layers });
  else await writeModel(folder, model, modelFolder);
  if (withOptimizer) await optimizer.save(folder);
  // State left by an earlier save would not belong to these weights.
  else await rm(join(folder, OPTIMIZER_FILE), { force: true });
}

/** An adapter keeps its own rank, alpha and projections. `current` is left as it was. */
export async function loadState(current: TrainingState, folder: string): Promise<TrainingState> {
  const { architecture } = current;
  const isAdapter = await exists(join(folder, ADAPTER_CONFIG_FILE));
  const isModel = await exists(join(folder, "config.json"));
  if (current.adapter ? isModel && !isAdapter : isAdapter && !isModel) {
    const [held, remedy] = isAdapter ? ["a LoRA adapter", "with"] : ["full weights", "without"];
    throw new ModelError(`${folder} holds ${held}. To go on from it, train ${remedy} LoRA.`);
  }
  let state: TrainingState;
  if (current.adapter) {
    state = stateOf(architecture, current.model, await readAdapter(folder, architecture));
  } else {
    await requireSameArchitecture(folder, architecture);
    state = stateOf(architecture, await readModel(folder, architecture), null);
  }
  await state.optimizer.restore(folder);
  return state;
}
