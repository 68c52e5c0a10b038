import { inspectModel } from "../../../engines/models/inspect.ts";
import { openTrainer } from "../../../engines/onnx/trainer.ts";
import type { Engine } from "../../../learner/engine.ts";
import { allowedFolder, modelFolderOf } from "../model-folder.ts";
import type { Settings } from "../settings.ts";

export function onnxEngine(settings: Settings): Engine {
  return {
    modelFolderOf: (model) => modelFolderOf(model, settings),
    allowedFolder: (folder) => allowedFolder(folder, settings),
    inspectModel,
    openTrainer,
  };
}
