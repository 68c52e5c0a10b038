import type { ForwardSequence } from "../engines/engine.ts";
import type { BatchSequence } from "../schemas/batch-data.ts";

/** A sequence as the engine scores it, with one advantage and log-probability per target. */
export interface Example extends ForwardSequence {
  advantages: Float32Array;
  samplerLogprobs: Float32Array;
}

/** The temperature at which the sampler took its log-probabilities. Greedy ones are taken at 1. */
function temperatureOf({ sampling, logprobs_mode }: BatchSequence): number {
  return logprobs_mode === "raw" ? 1 : sampling.temperature || 1;
}

/** The one place where masks become targets. Sequences with nothing in the loss are left out. */
export function toExamples(sequences: readonly BatchSequence[]): Example[] {
  return sequences.flatMap((sequence) => {
    // Nothing comes before the first token, so no model can score it.
    const targets = Int32Array.from(sequence.loss_mask.keys()).filter(
      (position) => position > 0 && sequence.loss_mask[position] !== 0,
    );
    const lastTarget = targets.at(-1);
    if (lastTarget === undefined) return [];
    const atTargets = (values: Float32Array): Float32Array =>
      Float32Array.from(targets, (position) => values[position] ?? Number.NaN);
    return {
      tokens: sequence.tokens.subarray(0, lastTarget + 1),
      targets,
      temperature: temperatureOf(sequence),
      advantages: atTargets(sequence.advantages),
      samplerLogprobs: atTargets(sequence.logprobs),
    };
  });
}

/**
 * Keeps the order, so that the engine can compute a group's common prompt once. An example that is
 * longer than the budget goes alone.
 */
export function toMicroBatches(examples: readonly Example[], tokenBudget: number): Example[][] {
  const microBatches: Example[][] = [];
  let tokens = Infinity;
  for (const example of examples) {
    if (tokens + example.tokens.length > tokenBudget) {
      microBatches.push([]);
      tokens = 0;
    }
    microBatches.at(-1)?.push(example);
    tokens += example.tokens.length;
  }
  return microBatches;
}
