import { deriveSeed, seededRandom } from "../../schemas/random.ts";
import type { LoraOptions } from "../engine.ts";
import type { Adapter } from "./adapter.ts";
import type { Architecture } from "./architecture.ts";
import type { Tensors } from "./floats.ts";
import { adapterShapes, elementCount, modelShapes } from "./layout.ts";

function uniformNoise(length: number, bound: number, seed: number): Float32Array {
  const random = seededRandom(seed);
  const noise = new Float32Array(length);
  for (let index = 0; index < length; index++) noise[index] = (2 * random() - 1) * bound;
  return noise;
}

/** Untrained weights: noise of the given standard deviation, around 1 for norms and else 0. */
export function randomModel(architecture: Architecture, deviation: number, seed: number): Tensors {
  const tensors: Tensors = new Map();
  for (const [name, shape] of modelShapes(architecture)) {
    const bound = deviation * Math.sqrt(3);
    const noise = uniformNoise(elementCount(shape), bound, deriveSeed(seed, name));
    const data = name.endsWith("norm.weight") ? noise.map((value) => 1 + value) : noise;
    tensors.set(name, { shape, data });
  }
  return tensors;
}

/** As PEFT starts one: A is uniform within 1/sqrt(inputs) and B is zero, so it changes nothing. */
export function newAdapter(architecture: Architecture, lora: LoraOptions, seed: number): Adapter {
  const tensors: Tensors = new Map();
  for (const [name, shape] of adapterShapes(architecture, lora.rank)) {
    const length = elementCount(shape);
    const data = name.endsWith("lora_A.weight")
      ? uniformNoise(length, 1 / Math.sqrt(length / lora.rank), deriveSeed(seed, name))
      : new Float32Array(length);
    tensors.set(name, { shape, data });
  }
  return { config: { r: lora.rank, lora_alpha: lora.alpha, use_rslora: false }, tensors };
}
