// Text to tokens, as a transformers tokenizer does it with truncation=True.

import { join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import { z } from "zod";
import type { ClassifierInput } from "../../../schemas/classification.ts";
import { ModelError } from "../../../schemas/generation.ts";
import { type JsonObject, parseFields, readJsonObject } from "../../models/files.ts";
import { readTokenizerConfig, requireTokenizer } from "../../models/text-files.ts";
import { type ClassifierConfig, positionsOf } from "./config.ts";

/** For a model that states no limit: attention's memory grows with the square of the length. */
const DEFAULT_MAX_TOKENS = 8192;

const Truncation = z.object({
  model_max_length: z.number().positive().nullish(),
  truncation_side: z.enum(["left", "right"]).default("right"),
});

const BertNormalizer = z.object({
  type: z.literal("BertNormalizer"),
  lowercase: z.boolean(),
  handle_chinese_chars: z.boolean(),
});
const RARE_CHINESE =
  /[\u{20000}-\u{2A6DF}\u{2A700}-\u{2B81F}\u{2B920}-\u{2CEAF}\u{2F800}-\u{2FA1F}]/gu;

export interface Encoded {
  ids: number[];
  typeIds: number[];
  /** Before truncation. */
  tokens: number;
}

export type Encoder = (input: ClassifierInput) => Encoded;

/** How many tokens each of two texts keeps: "longest first", where an odd token goes to the longer. */
export function keptLengths(first: number, second: number, room: number): [number, number] {
  if (first + second <= room) return [first, second];
  const shorter = Math.min(first, second, Math.floor(room / 2));
  return first > second ? [room - shorter, shorter] : [shorter, room - shorter];
}

/**
 * The JavaScript port of BERT's normalizer lowers a final Σ to ς, not σ, and overlooks Chinese
 * characters past U+FFFF. This does those two steps as the original does.
 */
function corrected(text: string, normalizer: z.infer<typeof BertNormalizer> | undefined): string {
  const spaced = normalizer?.handle_chinese_chars ? text.replace(RARE_CHINESE, " $& ") : text;
  return normalizer?.lowercase ? spaced.replaceAll("Σ", "σ") : spaced;
}

function openTokenizer(path: string, json: JsonObject, config: JsonObject): Tokenizer {
  try {
    return new Tokenizer(json, config);
  } catch (error) {
    throw new ModelError(`${path} cannot be used (${(error as Error).message}). Save it again.`);
  }
}

export async function openEncoder(folder: string, model: ClassifierConfig): Promise<Encoder> {
  const config = await readTokenizerConfig(folder);
  await requireTokenizer(folder);
  const path = join(folder, "tokenizer.json");
  const json = (await readJsonObject(path)) as JsonObject;
  const tokenizer = openTokenizer(path, json, config);
  const normalizer = BertNormalizer.safeParse(json.normalizer).data;
  const truncation = parseFields(Truncation, config, join(folder, "tokenizer_config.json"));
  const stated = Math.min(truncation.model_max_length ?? Infinity, positionsOf(model));
  // transformers writes 1e30 for no limit.
  const maxTokens = Number.isSafeInteger(stated) ? stated : DEFAULT_MAX_TOKENS;
  const hasTokenTypes = (model.type_vocab_size ?? 2) > 1;

  function withSpecialTokens(first: string[], second: string[] | null): Omit<Encoded, "tokens"> {
    const joined = tokenizer.post_processor?.(first, second, true);
    const tokens: string[] = joined?.tokens ?? [...first, ...(second ?? [])];
    const typeIds = hasTokenTypes ? joined?.token_type_ids : undefined;
    return {
      ids: tokens.map(
        (token) => tokenizer.token_to_id(token) ?? tokenizer.model?.unk_token_id ?? 0,
      ),
      typeIds: typeIds ?? tokens.map(() => 0),
    };
  }

  function cut(tokens: string[], length: number): string[] {
    const start = truncation.truncation_side === "left" ? tokens.length - length : 0;
    return tokens.slice(start, start + length);
  }

  return (input) => {
    const [first = [], second = []] = input.map((text) =>
      tokenizer.tokenize(corrected(text, normalizer)),
    );
    const isPair = input.length === 2;
    const specials = withSpecialTokens([], isPair ? [] : null).ids.length;
    const kept = keptLengths(first.length, second.length, Math.max(maxTokens - specials, 0));
    return {
      ...withSpecialTokens(cut(first, kept[0]), isPair ? cut(second, kept[1]) : null),
      tokens: first.length + second.length + specials,
    };
  };
}
