import { invalid, Problem } from "../../schemas/problem.ts";
import { type Task, TaskInput, toTask } from "../../schemas/task.ts";
import { parseJson, validate } from "../../schemas/validate.ts";
import { quoteIdsAndAnswers, quoteLongNumbers } from "./digits.ts";
import { type Line, splitLines } from "./lines.ts";
import { describeOtherFormat } from "./other-formats.ts";

type Row = Record<string, unknown>;

const ONE_PER_LINE = "A dataset is JSON Lines: one object on each line.";
const NOT_FINITE = /:\s*-?(NaN|Infinity)\b/;

const utf8 = new TextDecoder("utf-8", { fatal: true });

function decode({ number, bytes }: Line): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw invalid(`Line ${number} is not UTF-8 text. Save the file as JSON Lines in UTF-8.`);
  }
}

function parseRow(text: string, source: string): Row {
  let row: unknown;
  try {
    row = parseJson(text, source);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const remedy = NOT_FINITE.test(text) ? "Write null for NaN and Infinity." : ONE_PER_LINE;
    throw invalid(`${error.message} ${remedy}`);
  }
  if (typeof row !== "object" || row === null || Array.isArray(row)) {
    throw invalid(`${source} is not an object. ${ONE_PER_LINE}`);
  }
  return row as Row;
}

/** An id or answer that is a number becomes the text that the file has, such as "1.50". */
function withDigitsKept(row: Row, text: string): Row {
  const quoted = quoteLongNumbers(text);
  const kept: Row = quoted === text ? row : JSON.parse(quoted);
  if (typeof kept.id !== "number" && typeof kept.answer !== "number") return kept;
  const { id, answer } = JSON.parse(quoteIdsAndAnswers(text));
  return { ...kept, id, answer };
}

/** As metadata, it would leave every reply to the task unscored. */
function refuseMisspelledAnswer(otherFields: Row, source: string): void {
  const field = Object.keys(otherFields).find((name) => name.trim().toLowerCase() === "answer");
  if (field !== undefined) throw invalid(`${source} has "${field}". Rename it to "answer".`);
}

function parseTask(text: string, source: string): Task {
  const row = withDigitsKept(parseRow(text, source), text);
  const { id, prompt, messages, answer, metadata, ...otherFields } = row;
  if (prompt == null && messages == null) {
    const names = Object.keys(otherFields).slice(0, 20);
    const fields = names.map((name) => JSON.stringify(name.slice(0, 64))).join(", ") || "none";
    throw invalid(`${source} needs "prompt" or "messages". Its other fields are: ${fields}.`);
  }
  if (answer === undefined) refuseMisspelledAnswer(otherFields, source);
  const input = { id, prompt: prompt ?? undefined, messages: messages ?? undefined };
  const task = toTask(validate(TaskInput, { ...input, answer, metadata }, source));
  const repeated = Object.keys(otherFields).find((field) => Object.hasOwn(task.metadata, field));
  if (repeated !== undefined) {
    throw invalid(`${source} has "${repeated}" both as a field and in metadata. Rename one.`);
  }
  return { ...task, metadata: { ...otherFields, ...task.metadata } };
}

/** Blank lines are skipped. Fields that a task does not have become its metadata. */
export async function* readJsonLines(source: AsyncIterable<Uint8Array>): AsyncGenerator<Task> {
  let isFirst = true;
  for await (const line of splitLines(source)) {
    const otherFormat = isFirst ? describeOtherFormat(line.bytes) : null;
    if (otherFormat !== null) throw invalid(otherFormat);
    const text = decode(line).trim();
    if (text === "") continue;
    isFirst = false;
    yield parseTask(text, `Line ${line.number}`);
  }
}
