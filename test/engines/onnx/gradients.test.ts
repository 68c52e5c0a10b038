import { describe, expect, test } from "vitest";
import type { ForwardSequence } from "../../../engines/engine.ts";
import { readAdapter } from "../../../engines/models/adapter.ts";
import { readArchitecture } from "../../../engines/models/architecture.ts";
import { tensorNamed, zerosLike } from "../../../engines/models/floats.ts";
import { readModel } from "../../../engines/models/model-folder.ts";
import { Compiler } from "../../../engines/onnx/graph/program.ts";
import { Pass, type PassParts } from "../../../engines/onnx/training/backpropagation.ts";
import { Stages } from "../../../engines/onnx/training/stages.ts";
import { arrangeWeights } from "../../../engines/onnx/transformer/weights.ts";
import { seededRandom } from "../../../schemas/random.ts";
import { useScratch } from "../fixtures.ts";
import { largestDifference, logprobsOf } from "../helpers.ts";
import type { TinyModelOptions } from "../tiny-model.ts";

const scratch = useScratch();

// They share prefixes, repeat tokens, skip positions and differ in temperature.
const SEQUENCES: ForwardSequence[] = [
  { tokens: Int32Array.of(5, 9, 5, 7, 2, 9), targets: Int32Array.of(2, 3, 5), temperature: 1 },
  { tokens: Int32Array.of(5, 9, 5, 1, 1), targets: Int32Array.of(3, 4), temperature: 0.7 },
  { tokens: Int32Array.of(8, 3, 4, 4), targets: Int32Array.of(1, 2), temperature: 1.3 },
];
const DERIVATIVES = [
  Float32Array.of(1, -0.5, 2),
  Float32Array.of(-1, 0.7),
  Float32Array.of(0.3, 1),
];

const MODELS: Record<string, TinyModelOptions> = {
  llama: { family: "llama", config: { attention_bias: true, mlp_bias: true } },
  qwen2: { family: "qwen2", tiedEmbeddings: false },
  qwen3: { family: "qwen3" },
};

async function partsFor(options: TinyModelOptions, format: "full" | "lora") {
  const folder = await scratch.model(options);
  const architecture = await readArchitecture(folder);
  const model = await readModel(folder, architecture);
  const adapter =
    format === "lora" ? await readAdapter(await scratch.adapter(folder), architecture) : null;
  const trained = adapter?.tensors ?? model;
  const parts: PassParts = {
    architecture,
    limits: { activationBytes: Infinity },
    stages: new Stages(architecture, new Compiler(1)),
    weights: arrangeWeights(architecture, model, adapter),
    gradient: zerosLike(trained),
  };
  return { parts, trained };
}

async function forward(parts: PassParts, sequences = SEQUENCES): Promise<Pass> {
  const pass = new Pass(parts, sequences);
  await pass.forward();
  return pass;
}

function dot(left: ArrayLike<number>, right: ArrayLike<number>): number {
  return Array.from(left).reduce((sum, value, index) => sum + value * (right[index] as number), 0);
}

function flatGradient({ gradient }: PassParts): number[] {
  return [...gradient.values()].flatMap(({ data }) => [...data]);
}

describe.each(Object.entries(MODELS))("%s", (_, options) => {
  test.each(["full", "lora"] as const)("%s gradients match finite differences", async (format) => {
    const { parts, trained } = await partsFor(options, format);
    await (await forward(parts)).backward(DERIVATIVES);
    const lossWeights = DERIVATIVES.flatMap((values) => [...values]);
    const random = seededRandom(7);

    for (const [name, { data }] of trained) {
      const gradient = tensorNamed(parts.gradient, name).data;
      const norm = Math.sqrt(dot(gradient, gradient));
      expect(norm, name).toBeGreaterThan(0);
      // Partly along the gradient, so that the slope stands clear of rounding.
      const direction = gradient.map((g) => g / norm + (random() - 0.5) / Math.sqrt(data.length));
      const original = data.slice();
      const lossAt = async (distance: number): Promise<number> => {
        data.set(original.map((value, index) => value + distance * (direction[index] as number)));
        return dot(logprobsOf((await forward(parts)).results), lossWeights);
      };
      const measured = ((await lossAt(4e-3)) - (await lossAt(-4e-3))) / 8e-3;
      data.set(original);
      expect(Math.abs(measured - dot(gradient, direction)), name).toBeLessThan(2e-3 * (1 + norm));
    }
  });
});

test("recomputed activations give the gradient that kept ones give", async () => {
  const { parts } = await partsFor({}, "full");
  const frugal = { ...parts, limits: { activationBytes: 0 }, gradient: zerosLike(parts.gradient) };
  await (await forward(parts)).backward(DERIVATIVES);
  await (await forward(frugal)).backward(DERIVATIVES);
  expect(flatGradient(frugal)).toEqual(flatGradient(parts));
});

test("sequences packed into blocks give what they give one at a time", async () => {
  const random = seededRandom(3);
  const sequences = Array.from({ length: 30 }, () => {
    const tokens = Int32Array.from({ length: 3 + Math.floor(random() * 20) }, () => random() * 2);
    return { tokens, targets: tokens.slice(1).map((_, index) => index + 1), temperature: 1 };
  });
  const derivatives = sequences.map(({ targets }) =>
    Float32Array.from(targets, () => random() / 50),
  );
  const { parts } = await partsFor({}, "full");
  const packed = await forward(parts, sequences);
  await packed.backward(derivatives);

  const single = { ...parts, gradient: zerosLike(parts.gradient) };
  const logprobs: number[] = [];
  for (const [index, sequence] of sequences.entries()) {
    const pass = await forward(single, [sequence]);
    await pass.backward(derivatives.slice(index, index + 1));
    logprobs.push(...logprobsOf(pass.results));
  }
  expect(largestDifference(logprobsOf(packed.results), logprobs)).toBeLessThan(1e-4);
  expect(largestDifference(flatGradient(parts), flatGradient(single))).toBeLessThan(1e-4);
});
