import { Problem } from "../../schemas/problem.ts";
import type { Message } from "../../schemas/task.ts";
import { type ChatFormat, TemplateError } from "./chat-format.ts";

// More than any real tokenizer averages. Longer text is refused without the cost of encoding it.
const MAX_CHARACTERS_PER_TOKEN = 64;

export interface Prompt {
  tokens: Int32Array;
  /** Of the model that it was encoded for. */
  contextLength: number;
}

function tooLong(size: string, contextLength: number): Problem {
  const detail =
    `task: the prompt has ${size}, and the model's context of ${contextLength} tokens must also ` +
    "hold a reply. Shorten the prompt, or use a model with a longer context.";
  return new Problem(400, "prompt_too_long", detail);
}

/** Refuses a prompt that leaves no room for at least one more token. */
export function checkedPrompt(tokens: Int32Array, contextLength: number): Prompt {
  if (tokens.length >= contextLength) throw tooLong(`${tokens.length} tokens`, contextLength);
  if (tokens.length === 0) {
    throw new Problem(400, "prompt_empty", "task: the prompt has no tokens.");
  }
  return { tokens, contextLength };
}

export function encodePrompt(format: ChatFormat, messages: Message[]): Prompt {
  const characters = messages.reduce((sum, { content }) => sum + content.length, 0);
  if (characters > format.contextLength * MAX_CHARACTERS_PER_TOKEN) {
    throw tooLong(`${characters} characters`, format.contextLength);
  }
  try {
    return checkedPrompt(format.encodePrompt(messages), format.contextLength);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    throw new Problem(400, "template_error", `task: ${error.message}`);
  }
}
