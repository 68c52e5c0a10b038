import { join } from "node:path";
import { z } from "zod";
import type { ClassifierHead } from "../../../schemas/classification.ts";
import { readConfig } from "../../models/architecture.ts";
import { parseFields } from "../../models/files.ts";

/** These families number positions from past the padding token's id. */
const OFFSET_POSITIONS = /roberta|camembert|longformer|mpnet/;

const Fields = z.object({
  model_type: z.string().default(""),
  id2label: z.record(z.string(), z.string()).nullish(),
  problem_type: z.string().nullish(),
  pad_token_id: z.int().nullish(),
  max_position_embeddings: z.int().nullish(),
  n_positions: z.int().nullish(),
  type_vocab_size: z.int().nullish(),
});
export type ClassifierConfig = z.infer<typeof Fields>;

export async function readClassifierConfig(folder: string): Promise<ClassifierConfig> {
  return parseFields(Fields, await readConfig(folder), join(folder, "config.json"));
}

/** The most tokens that the model has positions for. */
export function positionsOf(config: ClassifierConfig): number {
  const positions = config.max_position_embeddings ?? config.n_positions ?? 0;
  if (positions <= 0) return Number.POSITIVE_INFINITY;
  const offset = OFFSET_POSITIONS.test(config.model_type) ? (config.pad_token_id ?? 1) + 1 : 0;
  return positions - offset;
}

/** As the text-classification pipeline of transformers reads a graph with `width` logits. */
export function headOf(
  { id2label, problem_type }: ClassifierConfig,
  width: number,
): ClassifierHead {
  const labels = Array.from({ length: width }, (_, id) => id2label?.[id] ?? `LABEL_${id}`);
  if (problem_type === "regression") return { labels, activation: null };
  const isIndependent = width === 1 || problem_type === "multi_label_classification";
  return { labels, activation: isIndependent ? "sigmoid" : "softmax" };
}
