import type { ForwardResult, ForwardSequence, LoraOptions, StepOptions } from "../../engine.ts";
import type { Architecture } from "../../models/architecture.ts";
import { checkTemperature, checkTokens } from "../transformer/inputs.ts";

export function checkLora({ rank, alpha }: LoraOptions): void {
  if (Number.isInteger(rank) && rank > 0 && Number.isFinite(alpha) && alpha > 0) return;
  throw new RangeError(`LoRA needs a whole rank and an alpha above 0, not ${rank} and ${alpha}.`);
}

export function checkSequence(sequence: ForwardSequence, architecture: Architecture): void {
  const { tokens, targets } = sequence;
  checkTokens(tokens, architecture);
  checkTemperature(sequence.temperature);
  let previous = 0;
  for (const target of targets) {
    if (target <= previous || target >= tokens.length) {
      throw new RangeError(
        `Target ${target} is out of place. Targets must ascend from 1 to ${tokens.length - 1}.`,
      );
    }
    previous = target;
  }
}

export function checkDerivatives(derivatives: Float32Array[], results: ForwardResult[]): void {
  const isAligned = results.every(
    ({ logprobs }, index) => derivatives[index]?.length === logprobs.length,
  );
  if (isAligned && derivatives.length === results.length) return;
  throw new RangeError("backward needs one derivative for each target of the last forward.");
}

export function checkStep({ learningRate, maxGradNorm, weightDecay }: StepOptions): void {
  for (const [name, value] of Object.entries({ learningRate, weightDecay })) {
    if (Number.isFinite(value) && value >= 0) continue;
    throw new RangeError(`${name} is ${value}. It must be 0 or more.`);
  }
  if (!(maxGradNorm > 0))
    throw new RangeError(`maxGradNorm is ${maxGradNorm}. It must be above 0.`);
}
