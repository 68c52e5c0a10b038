import { Template } from "@huggingface/jinja";
import { Tokenizer } from "@huggingface/tokenizers";
import { ModelError, type TextFiles } from "../../schemas/generation.ts";
import { messageOf } from "../../schemas/problem.ts";

export interface ChatMessage {
  role: string;
  content: string;
}

/** A model's own way from messages to tokens, and from tokens to text. */
export interface ChatFormat {
  /** Ends with the generation prompt. Without a template, the contents are plain text. */
  encodePrompt(messages: ChatMessage[], templateKwargs?: Record<string, unknown>): Int32Array;
  /** Adds no special tokens. */
  encodeText(text: string): Int32Array;
  /** Leaves out a trailing end token and keeps every other token. */
  decode(tokens: ArrayLike<number>): string;
  stopTokens: number[];
  contextLength: number;
}

/** The chat template refused the messages. */
export class TemplateError extends Error {
  override name = "TemplateError";
}

/** `bos_token`, `eos_token` and the like, which a configuration gives as text or as an object. */
function namedTokens(tokenizerConfig: Record<string, unknown>): Record<string, string> {
  const tokens: Record<string, string> = {};
  for (const [name, value] of Object.entries(tokenizerConfig)) {
    const text = typeof value === "string" ? value : (value as { content?: unknown })?.content;
    if (name.endsWith("_token") && typeof text === "string") tokens[name] = text;
  }
  return tokens;
}

function parseTokenizer({ tokenizer, tokenizerConfig }: TextFiles): Tokenizer {
  try {
    return new Tokenizer(tokenizer, tokenizerConfig);
  } catch (error) {
    throw new ModelError(
      `The model's tokenizer.json cannot be used (${messageOf(error)}). Write it again with ` +
        "AutoTokenizer's save_pretrained, or serve the model from an inference server.",
    );
  }
}

function parseTemplate(source: string): Template {
  try {
    return new Template(source);
  } catch (error) {
    throw new ModelError(
      `The model's chat template cannot be parsed (${messageOf(error)}). Put a corrected one in ` +
        "its chat_template.jinja, or serve the model from an inference server.",
    );
  }
}

function render(template: Template, variables: Record<string, unknown>): string {
  try {
    return template.render(variables);
  } catch (error) {
    throw new TemplateError(
      `the model's chat template refused the messages (${messageOf(error)}). Change them to suit it.`,
      { cause: error },
    );
  }
}

export function createChatFormat(files: TextFiles): ChatFormat {
  const tokenizer = parseTokenizer(files);
  const template = files.chatTemplate === null ? null : parseTemplate(files.chatTemplate);
  const named = namedTokens(files.tokenizerConfig);
  const idOf = (text: string | undefined): number | undefined =>
    text === undefined ? undefined : tokenizer.token_to_id(text);
  const bos = idOf(named.bos_token);
  const eos = idOf(named.eos_token);
  const stopTokens = [...new Set([...files.endTokenIds, ...(eos === undefined ? [] : [eos])])];

  function encode(text: string): number[] {
    return tokenizer.encode(text, { add_special_tokens: false }).ids;
  }

  /** Starts with BOS if the tokenizer would add one, but never ends with an end token. */
  function encodePlain(messages: ChatMessage[]): number[] {
    const ids = encode(messages.map(({ content }) => content).join("\n\n"));
    const addsBos = bos !== undefined && tokenizer.encode("").ids[0] === bos;
    return addsBos && ids[0] !== bos ? [bos, ...ids] : ids;
  }

  return {
    encodePrompt(messages, templateKwargs = {}) {
      if (template === null) return Int32Array.from(encodePlain(messages));
      const variables = { ...named, ...templateKwargs, messages, add_generation_prompt: true };
      // The template writes BOS itself if the model wants one.
      return Int32Array.from(encode(render(template, variables)));
    },
    encodeText: (text) => Int32Array.from(encode(text)),
    decode(tokens) {
      const ids = Array.from(tokens);
      if (stopTokens.includes(ids.at(-1) as number)) ids.pop();
      // An embedding is often padded past the tokenizer's vocabulary, and those ids have no text.
      const known = ids.filter((id) => tokenizer.id_to_token(id) !== undefined);
      if (known.length === 0) return "";
      return tokenizer.decode(known, {
        skip_special_tokens: false,
        clean_up_tokenization_spaces: false,
      });
    },
    stopTokens,
    contextLength: files.contextLength,
  };
}
