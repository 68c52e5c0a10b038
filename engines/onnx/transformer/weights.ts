import { type Adapter, adapterScale } from "../../models/adapter.ts";
import type { Architecture } from "../../models/architecture.ts";
import { type FloatTensor, type Tensors, tensorNamed } from "../../models/floats.ts";
import {
  EMBEDDING,
  FINAL_NORM,
  layerPrefix,
  projectionsOf,
  UNEMBEDDING,
} from "../../models/layout.ts";
import type { Feeds } from "../graph/program.ts";

/** The weights of one layer, or of the head. */
export interface StageWeights {
  feeds: Feeds;
  /** The model's name for each weight, by its name in the graph. */
  names: Map<string, string>;
  adapted: string[];
}

/** One version of a model, arranged as its graphs read it. The tensors are shared, not copied. */
export interface Weights {
  embedding: FloatTensor;
  layers: StageWeights[];
  head: StageWeights;
}

export function arrangeWeights(
  architecture: Architecture,
  model: Tensors,
  adapter: Adapter | null,
): Weights {
  const tensors = new Map([...model, ...(adapter?.tensors ?? [])]);

  function stage(names: Map<string, string>): StageWeights {
    const feeds: Feeds = {};
    for (const [input, name] of names) feeds[input] = tensorNamed(tensors, name);
    if (adapter) feeds.loraScale = { shape: [], data: Float32Array.of(adapterScale(adapter)) };
    const projections = projectionsOf(architecture).map(({ name }) => name);
    const adapted = projections.filter((name) => names.has(`${name}.lora_A.weight`));
    return { feeds, names, adapted };
  }

  const layers = Array.from({ length: architecture.layers }, (_, layer) => {
    const prefix = layerPrefix(layer);
    const names = [...tensors.keys()].filter((name) => name.startsWith(prefix));
    return stage(new Map(names.map((name) => [name.slice(prefix.length), name])));
  });
  const headNames = new Map([
    ["norm.weight", FINAL_NORM],
    ["unembedding", architecture.tiedEmbeddings ? EMBEDDING : UNEMBEDDING],
  ]);
  return { embedding: tensorNamed(tensors, EMBEDDING), layers, head: stage(headNames) };
}
