// Each check gives what is wrong, or null.
import type { FormatReward } from "../../schemas/rewards/format.ts";
import { closingBraceOf } from "./math/brackets.ts";
import { withoutReasoning } from "./reply.ts";
import { oneByOne, type RewardKind, scored } from "./scorer.ts";

const REASONING_TAG = /^think(?:ing)?$/;
const FENCE = /^\s*(`{3,}(?!`)|~{3,}(?!~))([^`]*)$/;

function countOf(text: string, part: string): number {
  return text.split(part).length - 1;
}

function checkTags(reply: string, { tags, only_tags }: FormatReward): string | null {
  const [first = ""] = tags;
  const wantsReasoning = REASONING_TAG.test(first);
  let text = wantsReasoning ? reply : withoutReasoning(reply);
  // The chat template may have opened the block in the prompt.
  if (wantsReasoning && !text.includes(`<${first}>`)) text = `<${first}>${text}`;
  let position = 0;
  let outside = "";
  for (const [index, tag] of tags.entries()) {
    const [opening, closing] = [`<${tag}>`, `</${tag}>`];
    const [start, end] = [text.indexOf(opening), text.indexOf(closing)];
    if (start === -1 || end < start) return `The reply has no ${opening}…${closing}.`;
    if (countOf(text, opening) + countOf(text, closing) > 2) return `The reply repeats ${opening}.`;
    if (start < position) return `${opening} must come after </${tags[index - 1]}>.`;
    if (text.slice(start + opening.length, end).trim() === "") return `${opening} is empty.`;
    outside += text.slice(position, start);
    position = end + closing.length;
    // Reasoning may mention the other tags.
    if (REASONING_TAG.test(tag)) [text, position] = [text.slice(position), 0];
  }
  outside += text.slice(position);
  return only_tags && outside.trim() !== "" ? "The reply has text outside its tags." : null;
}

function checkSections(lines: string[], sections: string[]): string | null {
  let found = 0;
  for (const line of lines) {
    const next = sections[found];
    if (next !== undefined && line.trimStart().startsWith(next.trimStart())) found++;
  }
  if (found === sections.length) return null;
  const where = found === 0 ? "" : ` after "${sections[found - 1]}"`;
  return `No line${where} starts with "${sections[found]}".`;
}

function checkBox(text: string): string | null {
  const command = "\\boxed{";
  const count = countOf(text, command);
  if (count !== 1) return `The reply must have one \\boxed{…}, and has ${count}.`;
  const opening = text.indexOf(command) + command.length - 1;
  const closing = closingBraceOf(text, opening);
  if (closing === -1) return "\\boxed{ is not closed.";
  return text.slice(opening + 1, closing).trim() === "" ? "\\boxed{} is empty." : null;
}

function checkCodeBlock(lines: string[], language: string | true): string | null {
  let open: { fence: string; isWanted: boolean; hasCode: boolean } | null = null;
  for (const line of lines) {
    const [, fence, info = ""] = FENCE.exec(line) ?? [];
    const [label = ""] = info.trim().toLowerCase().split(/\s/);
    if (open === null) {
      const isWanted = language === true || label === language.toLowerCase();
      if (fence) open = { fence, isWanted, hasCode: false };
    } else if (fence?.startsWith(open.fence) && label === "") {
      if (open.isWanted && open.hasCode) return null;
      open = null;
    } else open.hasCode ||= line.trim() !== "";
  }
  return `The reply has no code between \`\`\`${language === true ? "" : language} and \`\`\`.`;
}

export const format: RewardKind<FormatReward> = {
  open: (_, spec) =>
    oneByOne((reply) => {
      const text = withoutReasoning(reply.text);
      const lines = text.split("\n");
      const faults = [
        checkTags(reply.text, spec),
        checkSections(lines, spec.sections),
        spec.boxed && checkBox(text),
        spec.code_block && checkCodeBlock(lines, spec.code_block),
      ].filter(Boolean);
      return faults.length === 0 ? scored(1) : scored(0, faults.join(" "));
    }),
};
