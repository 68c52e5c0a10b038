// The names and shapes of a model's tensors, as transformers saves them.

import type { Architecture } from "./architecture.ts";

export const EMBEDDING = "model.embed_tokens.weight";
export const FINAL_NORM = "model.norm.weight";
export const UNEMBEDDING = "lm_head.weight";

export type Shapes = Map<string, number[]>;

export interface Projection {
  /** The module's path within a layer. */
  name: string;
  outputs: number;
  inputs: number;
  bias: boolean;
}

export function layerPrefix(layer: number): string {
  return `model.layers.${layer}.`;
}

export function elementCount(shape: readonly number[]): number {
  return shape.reduce((product, extent) => product * extent, 1);
}

export function projectionsOf(architecture: Architecture): Projection[] {
  const { hiddenSize, mlpSize, qkvBias, outputBias, mlpBias } = architecture;
  const querySize = architecture.heads * architecture.headSize;
  const keySize = architecture.kvHeads * architecture.headSize;
  return [
    { name: "self_attn.q_proj", outputs: querySize, inputs: hiddenSize, bias: qkvBias },
    { name: "self_attn.k_proj", outputs: keySize, inputs: hiddenSize, bias: qkvBias },
    { name: "self_attn.v_proj", outputs: keySize, inputs: hiddenSize, bias: qkvBias },
    { name: "self_attn.o_proj", outputs: hiddenSize, inputs: querySize, bias: outputBias },
    { name: "mlp.gate_proj", outputs: mlpSize, inputs: hiddenSize, bias: mlpBias },
    { name: "mlp.up_proj", outputs: mlpSize, inputs: hiddenSize, bias: mlpBias },
    { name: "mlp.down_proj", outputs: hiddenSize, inputs: mlpSize, bias: mlpBias },
  ];
}

export function modelShapes(architecture: Architecture): Shapes {
  const { vocabularySize, hiddenSize, headSize } = architecture;
  const shapes: Shapes = new Map([[EMBEDDING, [vocabularySize, hiddenSize]]]);
  for (let layer = 0; layer < architecture.layers; layer++) {
    const prefix = layerPrefix(layer);
    shapes.set(`${prefix}input_layernorm.weight`, [hiddenSize]);
    shapes.set(`${prefix}post_attention_layernorm.weight`, [hiddenSize]);
    if (architecture.qkNorm) {
      shapes.set(`${prefix}self_attn.q_norm.weight`, [headSize]);
      shapes.set(`${prefix}self_attn.k_norm.weight`, [headSize]);
    }
    for (const { name, outputs, inputs, bias } of projectionsOf(architecture)) {
      shapes.set(`${prefix}${name}.weight`, [outputs, inputs]);
      if (bias) shapes.set(`${prefix}${name}.bias`, [outputs]);
    }
  }
  shapes.set(FINAL_NORM, [hiddenSize]);
  if (!architecture.tiedEmbeddings) shapes.set(UNEMBEDDING, [vocabularySize, hiddenSize]);
  return shapes;
}

/** An adapter on every projection of every layer. */
export function adapterShapes(architecture: Architecture, rank: number): Shapes {
  const shapes: Shapes = new Map();
  for (let layer = 0; layer < architecture.layers; layer++) {
    for (const { name, outputs, inputs } of projectionsOf(architecture)) {
      shapes.set(`${layerPrefix(layer)}${name}.lora_A.weight`, [rank, inputs]);
      shapes.set(`${layerPrefix(layer)}${name}.lora_B.weight`, [outputs, rank]);
    }
  }
  return shapes;
}

export function parameterCount(architecture: Architecture): number {
  const shapes = [...modelShapes(architecture).values()];
  return shapes.reduce((total, shape) => total + elementCount(shape), 0);
}
