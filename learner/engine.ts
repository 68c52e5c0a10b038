import type { Trainer, TrainerOptions } from "../engines/engine.ts";

/** What the learner needs of an engine. Whoever starts the learner supplies it. */
export interface Engine {
  /** Finds or fetches the `model` of a policy. */
  modelFolderOf(model: string): Promise<string>;
  /** Throws if the operator does not let this folder be read. */
  allowedFolder(folder: string): Promise<string>;
  inspectModel(folder: string): Promise<{ parameters: number }>;
  openTrainer(options: TrainerOptions): Promise<Trainer>;
}
