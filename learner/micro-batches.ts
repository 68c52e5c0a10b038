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
      // A copy: a view would drag the whole batch along to the engine's thread.
      tokens: sequence.tokens.slice(0, lastTarget + 1),
      targets,
      temperature: temperatureOf(sequence),
      advantages: atTargets(sequence.advantages),
      samplerLogprobs: atTargets(sequence.logprobs),
    };
  });
}

/**
 * Groups examples of like length, so that each group, padded to its longest, fits the budget.
 * An example that is longer than the budget goes alone.
 */
export function toMicroBatches(examples: readonly Example[], tokenBudget: number): Example[][] {
  const microBatches: Example[][] = [];
  for (const example of examples.toSorted((a, b) => a.tokens.length - b.tokens.length)) {
    const current = microBatches.at(-1);
    if (current && (current.length + 1) * example.tokens.length <= tokenBudget) {
      current.push(example);
    } else {
      microBatches.push([example]);
    }
  }
  return microBatches;
}
