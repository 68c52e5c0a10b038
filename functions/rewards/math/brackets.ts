// Any closer ends any opener, because [0, 1) is well formed.
const OPENERS = "([{⟨";
const CLOSERS = ")]}⟩";

function depthChangeOf(character: string): number {
  if (OPENERS.includes(character)) return 1;
  return CLOSERS.includes(character) ? -1 : 0;
}

export function isBalanced(text: string): boolean {
  let depth = 0;
  for (let index = 0; index < text.length && depth >= 0; index++) {
    depth += depthChangeOf(text.charAt(index));
  }
  return depth === 0;
}

/** Where the brace at `opening` is closed, or -1. */
export function closingBraceOf(text: string, opening: number): number {
  let depth = 0;
  for (let index = opening; index < text.length; index++) {
    const character = text[index];
    if (character === "\\") index++;
    else if (character === "{") depth++;
    else if (character === "}" && --depth === 0) return index;
  }
  return -1;
}

/** The brackets and what they hold, if one pair encloses the whole text. */
export function enclosureOf(text: string): { brackets: string; inner: string } | null {
  const [first, last, inner] = [text.charAt(0), text.slice(-1), text.slice(1, -1)];
  const isEnclosed = text.length > 1 && OPENERS.includes(first) && CLOSERS.includes(last);
  return isEnclosed && isBalanced(inner) ? { brackets: first + last, inner: inner.trim() } : null;
}

/** Splits at each match of a global pattern that is outside all brackets. */
export function splitOutside(
  text: string,
  separator: RegExp,
): { parts: string[]; separators: string[] } {
  if (text.search(separator) === -1) return { parts: [text.trim()], separators: [] };
  const parts: string[] = [];
  const separators: string[] = [];
  let [start, scanned, depth] = [0, 0, 0];
  for (const { 0: found, index } of text.matchAll(separator)) {
    for (; scanned < index; scanned++) depth += depthChangeOf(text.charAt(scanned));
    if (depth !== 0) continue;
    parts.push(text.slice(start, index).trim());
    separators.push(found.trim());
    start = index + found.length;
  }
  return { parts: [...parts, text.slice(start).trim()], separators };
}
