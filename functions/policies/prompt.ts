import { Problem } from "../../schemas/problem.ts";
import type { Message } from "../../schemas/task.ts";
import { type ChatFormat, TemplateError } from "./chat-format.ts";

// More than any real tokenizer averages. Longer text is refused without the cost of encoding it.
const MAX_CHARACTERS_PER_TOKEN = 64;

function tooLong(size: string, { contextLength }: ChatFormat): Problem {
  const detail =
    `task: the prompt has ${size}, and the model's context of ${contextLength} tokens must also ` +
    "hold a reply. Shorten the prompt, or use a model with a longer context.";
  return new Problem(400, "prompt_too_long", detail);
}

/** The prompt's token ids, if they leave room for at least one more. */
export function encodePrompt(format: ChatFormat, messages: Message[]): Int32Array {
  const characters = messages.reduce((sum, { content }) => sum + content.length, 0);
  if (characters > format.contextLength * MAX_CHARACTERS_PER_TOKEN) {
    throw tooLong(`${characters} characters`, format);
  }
  let prompt: Int32Array;
  try {
    prompt = format.encodePrompt(messages);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    throw new Problem(400, "template_error", `task: ${error.message}`);
  }
  if (prompt.length >= format.contextLength) throw tooLong(`${prompt.length} tokens`, format);
  if (prompt.length === 0)
    throw new Problem(400, "prompt_empty", "task: the prompt has no tokens.");
  return prompt;
}
