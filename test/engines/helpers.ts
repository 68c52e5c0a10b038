import type { ForwardResult, ForwardSequence, StepOptions, Trainer } from "../../engines/engine.ts";
import type { Completion, GenerationRequest } from "../../schemas/generation.ts";

export const STEP: StepOptions = { learningRate: 1e-2, maxGradNorm: 1, weightDecay: 0.1 };

export function requestOf(overrides: Partial<GenerationRequest> = {}): GenerationRequest {
  return {
    prompt: Int32Array.of(256, 10, 20, 30, 257),
    seeds: [1, 2, 3],
    maxTokens: 8,
    temperature: 1,
    topP: 1,
    topK: 0,
    stopTokens: [],
    ...overrides,
  };
}

export function sequencesOf(
  { prompt, temperature }: GenerationRequest,
  completions: Pick<Completion, "tokens">[],
): ForwardSequence[] {
  return completions.map(({ tokens }) => ({
    tokens: Int32Array.of(...prompt, ...tokens),
    targets: tokens.map((_, index) => prompt.length + index),
    temperature,
  }));
}

export function logprobsOf(results: Pick<ForwardResult, "logprobs">[]): number[] {
  return results.flatMap(({ logprobs }) => [...logprobs]);
}

export function largestDifference(left: readonly number[], right: readonly number[]): number {
  if (left.length !== right.length || left.length === 0) {
    throw new Error(`Cannot compare ${left.length} numbers with ${right.length}.`);
  }
  return Math.max(...left.map((value, index) => Math.abs(value - (right[index] as number))));
}

/** Steps that raise the sum of the targets' log-probabilities. */
export async function imitate(
  trainer: Trainer,
  sequences: ForwardSequence[],
  steps: number,
  options: StepOptions = STEP,
): Promise<void> {
  for (let step = 0; step < steps; step++) {
    const results = await trainer.forward(sequences);
    await trainer.backward(results.map(({ logprobs }) => logprobs.map(() => -1)));
    await trainer.step(options);
  }
}
