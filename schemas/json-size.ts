// JSON.parse builds whatever it is given, and 16 MiB of "{}," takes seconds and hundreds of MiB.
// So a text is measured first, without building anything.
import { formatBytes, LIMITS } from "./limits.ts";

/** Just past the quote that closes the string whose content begins at `start`. */
export function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

/** Why `text` is too costly to parse, as words that follow its name; null if it is not. */
export function whyTooLargeToParse(text: string): string | null {
  const structure = /["[\]{}]/g;
  let depth = 0;
  let nodes = 0;
  let stringCharacters = 0;
  while (structure.test(text)) {
    const start = structure.lastIndex;
    const character = text[start - 1];
    if (character === "]" || character === "}") {
      // JSON.parse stops at a bracket that closes nothing.
      if (--depth < 0) return null;
      continue;
    }
    if (character === '"') {
      structure.lastIndex = endOfString(text, start);
      stringCharacters += structure.lastIndex - start;
    } else if (++depth > LIMITS.jsonDepth) {
      return `is nested more than ${LIMITS.jsonDepth} levels deep. Flatten it`;
    }
    if (++nodes > LIMITS.jsonNodes) {
      return `has more than ${LIMITS.jsonNodes} objects, arrays and strings. Send less at once`;
    }
  }
  // Only JSON inside a safetensors file can be this long.
  if (text.length - stringCharacters > LIMITS.jsonBodyBytes) {
    return `has more than ${formatBytes(LIMITS.jsonBodyBytes)} outside its strings. Send less at once`;
  }
  return null;
}
