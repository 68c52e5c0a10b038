import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArchitecture } from "../../engines/models/architecture.ts";
import { randomModel } from "../../engines/models/initialise.ts";
import { writeTensorFile } from "../../engines/models/tensor-files.ts";
import { BYTE_TOKENS, writeByteTokenizer } from "../../infra/node/demo-tokenizer.ts";

export const FAMILIES = ["llama", "qwen2", "qwen3"] as const;

export interface TinyModelOptions {
  family?: (typeof FAMILIES)[number];
  seed?: number;
  contextLength?: number;
  tiedEmbeddings?: boolean;
  /** Further fields of config.json. */
  config?: Record<string, unknown>;
}

/** Writes a model folder with random weights, a byte tokenizer and a chat template. */
export async function writeTinyModel(
  folder: string,
  options: TinyModelOptions = {},
): Promise<void> {
  const { family = "llama", seed = 1, contextLength = 128, tiedEmbeddings = true } = options;
  const config = {
    model_type: family,
    vocab_size: BYTE_TOKENS.vocabularySize,
    hidden_size: 16,
    intermediate_size: 24,
    num_hidden_layers: 2,
    num_attention_heads: 4,
    num_key_value_heads: 2,
    ...(family === "qwen3" && { head_dim: 8 }),
    max_position_embeddings: contextLength,
    tie_word_embeddings: tiedEmbeddings,
    bos_token_id: BYTE_TOKENS.start,
    eos_token_id: BYTE_TOKENS.end,
    ...options.config,
  };
  const configPath = join(folder, "config.json");
  const tensors = randomModel(parseArchitecture(config, configPath), 0.25, seed);
  await mkdir(folder, { recursive: true });
  await writeFile(configPath, JSON.stringify(config));
  await writeTensorFile(join(folder, "model.safetensors"), tensors);
  await writeByteTokenizer(folder);
}
