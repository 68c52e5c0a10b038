import type { Completion, GenerationRequest } from "../schemas/generation.ts";

/** A folder that holds a PEFT adapter for the base model, or a whole Hugging Face model. */
export interface WeightsFolder {
  format: "lora" | "full";
  folder: string;
}

export interface Sampler {
  /** Concurrent calls share batches. `weights` is null for the base model. */
  sample(
    request: GenerationRequest,
    weights: WeightsFolder | null,
    signal?: AbortSignal,
  ): Promise<Completion[]>;
  close(): Promise<void>;
}

export interface ForwardSequence {
  tokens: Int32Array;
  /** Ascending positions, each at least 1, whose token is scored given the tokens before it. */
  targets: Int32Array;
  temperature: number;
}

/** One value per target. */
export interface ForwardResult {
  logprobs: Float32Array;
  entropy: Float32Array;
}

export interface StepOptions {
  learningRate: number;
  /** The gradient is scaled down to this global norm. */
  maxGradNorm: number;
  weightDecay: number;
}

export interface LoraOptions {
  rank: number;
  alpha: number;
}

export interface TrainerOptions {
  modelFolder: string;
  /** The policy's own name for its model, written into adapter_config.json. */
  modelName: string;
  /** Null trains every weight. */
  lora: LoraOptions | null;
  seed: number;
}

export interface Trainer {
  forward(sequences: ForwardSequence[]): Promise<ForwardResult[]>;
  /** Adds the gradient of the last forward, given the loss's derivative by each log-probability. */
  backward(derivatives: Float32Array[]): Promise<void>;
  /** Applies AdamW and clears the gradient. A gradient that is not finite throws, unapplied. */
  step(options: StepOptions): Promise<{ gradNorm: number }>;
  /** Writes a Hugging Face model folder or a PEFT adapter, with no sub-folders. */
  save(folder: string, options: { optimizer: boolean }): Promise<void>;
  /** Reads what `save` or PEFT wrote. A folder without the optimiser's state resets it. */
  load(folder: string): Promise<void>;
  close(): Promise<void>;
}
