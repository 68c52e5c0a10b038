import { join } from "node:path";
import { BYTE_TOKENS, writeByteTokenizer } from "../../infra/node/demo-tokenizer.ts";
import { runReference } from "./parity-reference.ts";

const SIZES = {
  vocab_size: BYTE_TOKENS.vocabularySize,
  hidden_size: 48,
  intermediate_size: 80,
  num_hidden_layers: 3,
  num_attention_heads: 6,
  num_key_value_heads: 2,
  max_position_embeddings: 512,
  bos_token_id: BYTE_TOKENS.start,
  eos_token_id: BYTE_TOKENS.end,
};

const LLAMA3_ROPE = {
  rope_type: "llama3",
  rope_theta: 500,
  factor: 8,
  low_freq_factor: 1,
  high_freq_factor: 4,
  original_max_position_embeddings: 64,
};

/** Between them they use every option of the model definition and of the adapter reader. */
const MODELS = [
  {
    name: "llama",
    dtype: "float32",
    config: { model_type: "llama", attention_bias: true, mlp_bias: true },
    lora: { r: 4, lora_alpha: 8, target_modules: "all-linear" },
  },
  {
    name: "llama3",
    dtype: "bfloat16",
    config: { model_type: "llama", rope_parameters: LLAMA3_ROPE, tie_word_embeddings: true },
    lora: { r: 2, lora_alpha: 3, target_modules: ["q_proj", "v_proj"] },
  },
  {
    name: "qwen2",
    dtype: "float16",
    config: { model_type: "qwen2", tie_word_embeddings: true },
    lora: { r: 4, lora_alpha: 4, target_modules: ["k_proj", "down_proj"], use_rslora: true },
  },
  {
    name: "qwen3",
    dtype: "bfloat16",
    config: { model_type: "qwen3", head_dim: 16 },
    lora: { r: 3, lora_alpha: 6, target_modules: ["q_proj", "up_proj"], layers_to_transform: [1] },
  },
];

export interface Subject {
  name: string;
  model: string;
  /** An adapter that PEFT wrote. */
  adapter?: string;
}

/** Has transformers and PEFT write tiny random models, each with an adapter. */
export async function createTinyModels(scratch: string): Promise<Subject[]> {
  const jobs = MODELS.map((entry) => ({
    ...entry,
    config: { ...SIZES, ...entry.config },
    model: join(scratch, entry.name),
    adapter: join(scratch, `${entry.name}-peft`),
  }));
  await runReference(scratch, "create", jobs);
  for (const { model } of jobs) await writeByteTokenizer(model);
  return jobs.map(({ name, model, adapter }) => ({ name, model, adapter }));
}
