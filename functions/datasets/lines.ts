import { concatBytes } from "../../schemas/bytes.ts";
import { formatBytes, LIMITS } from "../../schemas/limits.ts";
import { invalid } from "../../schemas/problem.ts";

const NEWLINE = 0x0a;

export interface Line {
  /** From 1. */
  number: number;
  bytes: Uint8Array;
}

function checkLength(number: number, length: number): void {
  if (length <= LIMITS.jsonBodyBytes) return;
  const limit = formatBytes(LIMITS.jsonBodyBytes);
  throw invalid(`Line ${number} is over ${limit}. Put each task on a line of its own.`);
}

/** The lines that are not empty. It splits bytes, so that a wrong encoding is named by its line. */
export async function* splitLines(source: AsyncIterable<Uint8Array>): AsyncGenerator<Line> {
  let number = 1;
  let held: Uint8Array[] = [];
  let heldBytes = 0;
  for await (const piece of source) {
    let start = 0;
    for (let end = piece.indexOf(NEWLINE); end !== -1; end = piece.indexOf(NEWLINE, start)) {
      const length = heldBytes + end - start;
      checkLength(number, length);
      if (length > 0) {
        const rest = piece.subarray(start, end);
        yield { number, bytes: heldBytes === 0 ? rest : concatBytes([...held, rest]) };
        held = [];
        heldBytes = 0;
      }
      number++;
      start = end + 1;
    }
    if (start === piece.length) continue;
    held.push(piece.subarray(start));
    heldBytes += piece.length - start;
    checkLength(number, heldBytes);
  }
  if (heldBytes > 0) yield { number, bytes: concatBytes(held) };
}
