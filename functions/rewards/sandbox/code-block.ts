import { withoutReasoning } from "../reply.ts";

const OPENING = /^([ \t]*)(`{3,}(?!`)|~{3,}(?!~))[^`]*$/;
/** Models often open a block at the end of a sentence, or put all of it on one line. */
const OPENING_AFTER_TEXT = /^[^`]*[\s:.](```)[\w+#-]+\s*$/;
const ON_ONE_LINE = /^[^`]*```(?:(?:python|py|javascript|js|sql|sqlite|json)\b)?([^`]+)```[^`]*$/i;

interface Block {
  fence: string;
  indent: string;
  lines: string[];
}

function blockOpenedBy(line: string): Block | null {
  const [, indent = "", fence = OPENING_AFTER_TEXT.exec(line)?.[1]] = OPENING.exec(line) ?? [];
  return fence === undefined ? null : { fence, indent, lines: [] };
}

/** Adds the line to the block, and tells whether the block ends with it. */
function append(block: Block, line: string): boolean {
  const { fence, indent, lines } = block;
  const trimmed = line.trim();
  // A fence that is indented further is inside the code, in a docstring for example.
  const isNested = line.startsWith(`${indent}    `);
  if (!isNested && trimmed.startsWith(fence) && /^[`~]+$/.test(trimmed)) return true;
  const endsInFence = trimmed.endsWith(fence) && trimmed.indexOf(fence) > 0;
  const closes = endsInFence && trimmed.indexOf(fence) === trimmed.length - fence.length;
  const code = closes ? line.trimEnd().slice(0, -fence.length) : line;
  lines.push(code.startsWith(indent) ? code.slice(indent.length) : code);
  return closes;
}

function inlineCodeOf(line: string): string | undefined {
  const isInString = /["']/.test(line.slice(0, line.indexOf("`")).replace(/\w'\w/g, ""));
  return isInString ? undefined : ON_ONE_LINE.exec(line)?.[1]?.trim();
}

/** The last fenced block after the reasoning, closed or not; without one, all that follows it. */
export function codeOf(reply: string): string {
  const text = withoutReasoning(reply);
  let last: string[] | null = null;
  let open: Block | null = null;
  const lines = text.split(/\r?\n/);
  for (const line of lines) {
    if (open) {
      if (append(open, line)) [last, open] = [open.lines, null];
    } else {
      open = blockOpenedBy(line);
    }
  }
  if (open?.lines.some((line) => line.trim() !== "")) last = open.lines;
  return last?.join("\n") ?? lines.map(inlineCodeOf).findLast(Boolean) ?? text;
}
