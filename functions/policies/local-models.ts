import type { Classifier, ClassifierSource } from "../../schemas/classification.ts";
import type { Folder } from "../../schemas/files.ts";
import type { Completion, GenerationRequest } from "../../schemas/generation.ts";
import type { Weights } from "../../schemas/learner.ts";
import type { ChatFormat } from "./chat-format.ts";

export type WeightsFile = Folder["files"][number] & { open(): Promise<ReadableStream<Uint8Array>> };

export interface WeightsSource extends Weights {
  projectId: string;
  /** The files of an uploaded folder. Null when `uri` is a folder on the server. */
  listFiles: (() => Promise<WeightsFile[]>) | null;
}

/** Models that run inside this instance. What cannot be used is a `ModelError`. */
export interface LocalModels {
  /** Why this instance can read models but not run them, or null if it can. */
  unavailableReason(): Promise<string | null>;
  inspect(model: string): Promise<void>;
  inspectWeights(model: string, weights: WeightsSource): Promise<void>;
  chatFormat(model: string): Promise<ChatFormat>;
  sample(
    model: string,
    weights: WeightsSource | null,
    request: GenerationRequest,
    signal: AbortSignal,
  ): Promise<Completion[]>;
  classifier(source: ClassifierSource): Promise<Classifier>;
}
