import { isLosslessNumber, parse as parseLosslessly } from "lossless-json";
import { concatBytes } from "../../schemas/bytes.ts";
import { formatBytes, LIMITS } from "../../schemas/limits.ts";
import { invalid, Problem } from "../../schemas/problem.ts";
import { type Task, TaskInput, toTask } from "../../schemas/task.ts";
import { parseJson, validate } from "../../schemas/validate.ts";

const NEWLINE = 0x0a;
const ONE_PER_LINE = "A dataset is JSON Lines: one object on each line.";

interface Line {
  number: number;
  bytes: Uint8Array;
}

/** Splits bytes and not text, so that a wrong encoding is named by its line. */
async function* splitLines(source: AsyncIterable<Uint8Array>): AsyncGenerator<Line> {
  let number = 1;
  let held: Uint8Array[] = [];
  let heldBytes = 0;
  const hold = (bytes: Uint8Array): void => {
    held.push(bytes);
    heldBytes += bytes.length;
    if (heldBytes <= LIMITS.jsonBodyBytes) return;
    throw invalid(`Line ${number} is over ${formatBytes(LIMITS.jsonBodyBytes)}. ${ONE_PER_LINE}`);
  };
  for await (const piece of source) {
    let start = 0;
    for (let end = piece.indexOf(NEWLINE); end !== -1; end = piece.indexOf(NEWLINE, start)) {
      hold(piece.subarray(start, end));
      yield { number: number++, bytes: concatBytes(held) };
      held = [];
      heldBytes = 0;
      start = end + 1;
    }
    hold(piece.subarray(start));
  }
  yield { number, bytes: concatBytes(held) };
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

function decode({ number, bytes }: Line): string {
  try {
    // UTF-16 without a byte order mark is valid UTF-8, full of NULs.
    if (!bytes.includes(0)) return utf8.decode(bytes);
  } catch {}
  throw invalid(`Line ${number} is not UTF-8 text. Save the file as JSON Lines in UTF-8.`);
}

function parseRow(text: string, source: string): Record<string, unknown> {
  let row: unknown;
  try {
    row = parseJson(text, source);
  } catch (error) {
    throw error instanceof Problem ? invalid(`${error.message} ${ONE_PER_LINE}`) : error;
  }
  if (typeof row !== "object" || row === null || Array.isArray(row)) {
    throw invalid(`${source} is not an object. ${ONE_PER_LINE}`);
  }
  return row as Record<string, unknown>;
}

/** A number keeps the digits that the file has: 1.50 and 9007199254740993 are not rounded. */
function asWritten(value: unknown, field: string, line: string): unknown {
  if (typeof value !== "number") return value;
  const row = parseLosslessly(line, null, { onDuplicateKey: ({ newValue }) => newValue });
  const written = (row as Record<string, unknown>)[field];
  return isLosslessNumber(written) ? written.value : String(value);
}

function parseTask(text: string, source: string): Task {
  const { id, prompt, messages, answer, metadata, ...otherFields } = parseRow(text, source);
  if (prompt == null && messages == null) {
    const fields = Object.keys(otherFields).slice(0, 20).join(", ") || "none";
    throw invalid(`${source} needs "prompt" or "messages". Its other fields are: ${fields}.`);
  }
  const input = {
    id: asWritten(id, "id", text),
    prompt: prompt ?? undefined,
    messages: messages ?? undefined,
    answer: asWritten(answer, "answer", text),
    metadata,
  };
  const task = toTask(validate(TaskInput, input, source));
  const repeated = Object.keys(otherFields).find((field) => Object.hasOwn(task.metadata, field));
  if (repeated !== undefined) {
    throw invalid(`${source} has "${repeated}" both as a field and in metadata. Rename one.`);
  }
  return { ...task, metadata: { ...otherFields, ...task.metadata } };
}

/** Blank lines are skipped. Fields that a task does not have become its metadata. */
export async function* readJsonLines(source: AsyncIterable<Uint8Array>): AsyncGenerator<Task> {
  for await (const line of splitLines(source)) {
    const text = decode(line).trim();
    if (text !== "") yield parseTask(text, `Line ${line.number}`);
  }
}
