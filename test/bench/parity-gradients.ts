// Compares the engine's gradient with central differences of its own forward pass.

import type { ForwardSequence, WeightsFolder } from "../../engines/engine.ts";
import { readAdapter } from "../../engines/models/adapter.ts";
import { readArchitecture } from "../../engines/models/architecture.ts";
import { type Tensors, tensorNamed, zerosLike } from "../../engines/models/floats.ts";
import { readModel } from "../../engines/models/model-folder.ts";
import { Compiler } from "../../engines/onnx/graph/program.ts";
import { threadsFor } from "../../engines/onnx/threads/count.ts";
import { Pass, type PassParts } from "../../engines/onnx/training/backpropagation.ts";
import { Stages } from "../../engines/onnx/training/stages.ts";
import { arrangeWeights } from "../../engines/onnx/transformer/weights.ts";
import { logprobsOf } from "../engines/helpers.ts";

/** A move changes the loss by about this much: clear of rounding, and short of curvature. */
const LOSS_CHANGE = 0.05;

function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

/** The names of the tensors, grouped by what they are within a layer. */
function byKind(tensors: Tensors): string[][] {
  const kinds = new Map<string, string[]>();
  for (const name of tensors.keys()) {
    const kind = name.replace(/\.\d+\./, ".");
    kinds.set(kind, [...(kinds.get(kind) ?? []), name]);
  }
  return [...kinds.values()];
}

async function forward(parts: PassParts, sequences: ForwardSequence[]): Promise<Pass> {
  const pass = new Pass(parts, sequences);
  await pass.forward();
  return pass;
}

/** Along the gradient of the tensors `names`, the loss's slope should be that gradient's norm. */
async function relativeError(
  parts: PassParts,
  trained: Tensors,
  names: string[],
  sequences: ForwardSequence[],
): Promise<number> {
  const tensors = names.map((name) => {
    const { data } = tensorNamed(trained, name);
    return { data, original: data.slice(), gradient: tensorNamed(parts.gradient, name).data };
  });
  const squaredNorm = sum(tensors.map(({ gradient }) => sum(gradient.map((each) => each ** 2))));
  const move = (scale: number): void => {
    for (const { data, original, gradient } of tensors) {
      data.set(original.map((value, index) => value + scale * (gradient[index] as number)));
    }
  };
  const lossAfter = async (change: number): Promise<number> => {
    move(change / squaredNorm);
    return sum(logprobsOf((await forward(parts, sequences)).results));
  };
  const measured = ((await lossAfter(LOSS_CHANGE)) - (await lossAfter(-LOSS_CHANGE))) / 2;
  move(0);
  return Math.abs(measured / LOSS_CHANGE - 1);
}

/** The worst relative error over the kinds of tensor in `weights`. */
export async function finiteDifferenceError(
  modelFolder: string,
  weights: WeightsFolder,
  sequences: ForwardSequence[],
): Promise<number> {
  const architecture = await readArchitecture(modelFolder);
  const isLora = weights.format === "lora";
  const model = await readModel(isLora ? modelFolder : weights.folder, architecture);
  const adapter = isLora ? await readAdapter(weights.folder, architecture) : null;
  const trained = adapter?.tensors ?? model;
  const compiler = new Compiler(threadsFor(architecture));
  const parts: PassParts = {
    architecture,
    limits: { activationBytes: Infinity },
    stages: new Stages(architecture, compiler),
    weights: arrangeWeights(architecture, model, adapter),
    gradient: zerosLike(trained),
  };
  try {
    const pass = await forward(parts, sequences);
    await pass.backward(pass.results.map(({ logprobs }) => logprobs.map(() => 1)));
    const errors: number[] = [];
    for (const names of byKind(trained)) {
      errors.push(await relativeError(parts, trained, names, sequences));
    }
    return Math.max(...errors);
  } finally {
    await compiler.release();
  }
}
