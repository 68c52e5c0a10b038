import { join } from "node:path";
import { z } from "zod";
import { ModelError } from "../../schemas/generation.ts";
import { JsonObject, parseFields, readJsonObject } from "./files.ts";

const FAMILIES = ["llama", "qwen2", "qwen3"] as const;
const OTHER_BACKEND = "or serve this one from an inference server";

const count = z.int().positive();
const Config = z.object({
  model_type: z.enum(FAMILIES),
  architectures: z.array(z.string()).nullish(),
  vocab_size: count,
  hidden_size: count,
  intermediate_size: count,
  num_hidden_layers: count,
  num_attention_heads: count,
  num_key_value_heads: count.nullish(),
  head_dim: count.nullish(),
  max_position_embeddings: count,
  rms_norm_eps: z.number().positive().default(1e-6),
  hidden_act: z.string().default("silu"),
  tie_word_embeddings: z.boolean().default(false),
  attention_bias: z.boolean().default(false),
  mlp_bias: z.boolean().default(false),
  use_sliding_window: z.boolean().nullish(),
  layer_types: z.array(z.string()).nullish(),
  quantization_config: z.unknown().optional(),
  partial_rotary_factor: z.number().nullish(),
  rope_theta: z.number().positive().default(10_000),
  // transformers 4 writes the first, transformers 5 the second.
  rope_scaling: JsonObject.nullish(),
  rope_parameters: JsonObject.nullish(),
});
type Config = z.infer<typeof Config>;

const Llama3Scaling = z.object({
  factor: z.number().positive(),
  low_freq_factor: z.number().positive(),
  high_freq_factor: z.number().positive(),
  original_max_position_embeddings: count,
});
export type Llama3Scaling = z.infer<typeof Llama3Scaling>;

/** Everything about a model, apart from its weights, that decides what it computes. */
export interface Architecture {
  vocabularySize: number;
  contextLength: number;
  hiddenSize: number;
  mlpSize: number;
  layers: number;
  heads: number;
  kvHeads: number;
  headSize: number;
  normEpsilon: number;
  tiedEmbeddings: boolean;
  qkvBias: boolean;
  outputBias: boolean;
  mlpBias: boolean;
  qkNorm: boolean;
  ropeTheta: number;
  ropeScaling: Llama3Scaling | null;
}

export async function readConfig(folder: string): Promise<JsonObject> {
  const config = await readJsonObject(join(folder, "config.json"));
  if (config) return config;
  throw new ModelError(
    `${folder} has no config.json. Name a Hugging Face model folder, as save_pretrained writes it.`,
  );
}

export async function readArchitecture(folder: string): Promise<Architecture> {
  return parseArchitecture(await readConfig(folder), join(folder, "config.json"));
}

export function parseArchitecture(json: JsonObject, path: string): Architecture {
  if (!FAMILIES.some((family) => family === json.model_type)) {
    throw new ModelError(
      `${path} has model_type ${JSON.stringify(json.model_type)}, and the embedded engine runs ` +
        `only ${FAMILIES.join(", ")}. Choose a model of those families, ${OTHER_BACKEND}.`,
    );
  }
  const config = parseFields(Config, json, path);
  const architecture = describe(config, path);
  const feature = unsupportedFeature(config, architecture);
  if (feature) {
    throw new ModelError(
      `${path} asks for ${feature}, which the embedded engine does not support. ` +
        `Choose a model without it, ${OTHER_BACKEND}.`,
    );
  }
  return architecture;
}

function ropeOf(config: Config): JsonObject {
  const rope = { ...config.rope_parameters, ...config.rope_scaling };
  return {
    rope_type: rope.type ?? "default",
    rope_theta: config.rope_theta,
    partial_rotary_factor: config.partial_rotary_factor,
    ...rope,
  };
}

function describe(config: Config, path: string): Architecture {
  const family = config.model_type;
  const heads = config.num_attention_heads;
  const defaultHeadSize = family === "qwen3" ? 128 : Math.floor(config.hidden_size / heads);
  const rope = ropeOf(config);
  return {
    vocabularySize: config.vocab_size,
    contextLength: config.max_position_embeddings,
    hiddenSize: config.hidden_size,
    mlpSize: config.intermediate_size,
    layers: config.num_hidden_layers,
    heads,
    kvHeads: config.num_key_value_heads ?? heads,
    headSize: config.head_dim ?? defaultHeadSize,
    normEpsilon: config.rms_norm_eps,
    tiedEmbeddings: config.tie_word_embeddings,
    qkvBias: family === "qwen2" || config.attention_bias,
    outputBias: family !== "qwen2" && config.attention_bias,
    mlpBias: family === "llama" && config.mlp_bias,
    qkNorm: family === "qwen3",
    ropeTheta: parseFields(Config.pick({ rope_theta: true }), rope, path).rope_theta,
    ropeScaling: rope.rope_type === "llama3" ? parseFields(Llama3Scaling, rope, path) : null,
  };
}

function unsupportedFeature(config: Config, architecture: Architecture): string | null {
  const { heads, kvHeads, headSize } = architecture;
  const rope = ropeOf(config);
  const otherHead = config.architectures?.find((name) => !name.endsWith("ForCausalLM"));
  const hasOtherLayers = config.layer_types?.some((type) => type !== "full_attention");

  if (config.quantization_config) return "quantised weights (quantization_config)";
  if (otherHead) return `a head other than a causal language model's (${otherHead})`;
  if (config.hidden_act !== "silu") return `the activation "${config.hidden_act}"`;
  if (hasOtherLayers ?? config.use_sliding_window) return "sliding window attention";
  if (rope.rope_type !== "default" && rope.rope_type !== "llama3") {
    return `rope scaling of type "${rope.rope_type}"`;
  }
  if ((rope.partial_rotary_factor ?? 1) !== 1) return "a partial_rotary_factor";
  if (heads % kvHeads !== 0) return `${heads} attention heads over ${kvHeads} key-value heads`;
  if (headSize % 2 !== 0) return `an odd head size (${headSize})`;
  return null;
}
