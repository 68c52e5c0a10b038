// Reads question-and-answer files as they are commonly published, and makes tasks of them.
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { z } from "zod";
import { type Client, collect } from "../../../../clients/typescript/client.ts";
import { messageOf } from "../../../../schemas/problem.ts";
import { Message, type Task, TaskInput, toTask } from "../../../../schemas/task.ts";
import { parseJson, validate } from "../../../../schemas/validate.ts";

/** A worked solution gives its result after this mark. */
const FINAL_ANSWER_MARK = "####";

const Answer = z.union([z.string(), z.number()]).nullish();
const Row = z.object({
  messages: z.array(Message).optional(),
  prompt: z.string().optional(),
  question: z.string().optional(),
  text: z.string().optional(),
  answer: Answer,
  label: Answer,
});

export interface SmokeTask extends Task {
  answer: string;
  /** Row numbers start again in every dataset, so only both together name a task. */
  metadata: { dataset: string; row: number };
}

/** `source` names the row in messages. */
function toQuestion(value: unknown, source: string): Task & { answer: string } {
  const row = validate(Row, value, source);
  const prompt = row.messages ? undefined : (row.prompt ?? row.question ?? row.text);
  if (!row.messages && !prompt) {
    throw new Error(`${source} has no question. Give "prompt", "question", "text" or "messages".`);
  }
  const solution = String(row.answer ?? row.label ?? "");
  const answer = solution.split(FINAL_ANSWER_MARK).at(-1)?.trim();
  if (!answer)
    throw new Error(`${source} has no answer to score against. Give "answer" or "label".`);
  return { ...toTask(validate(TaskInput, { prompt, messages: row.messages }, source)), answer };
}

/** Each row with the words that locate it. The file is one JSON array, or JSON Lines. */
function rowsOf(text: string, path: string, count: number): [string, unknown][] {
  if (text.trimStart().startsWith("[")) {
    const items = validate(z.array(z.unknown()), parseJson(text, path), path);
    return items.slice(0, count).map((item, index) => [`Item ${index + 1} of ${path}`, item]);
  }
  return text
    .split("\n")
    .map((line, index) => ({ line, source: `Line ${index + 1} of ${path}` }))
    .filter(({ line }) => line.trim() !== "")
    .slice(0, count)
    .map(({ line, source }) => [source, parseJson(line, source)]);
}

async function readRows(client: Client, path: string, count: number): Promise<[string, unknown][]> {
  let text: string;
  try {
    text = new TextDecoder().decode(await readFile(path));
  } catch (error) {
    const names = (await collect(client.datasets.list())).map(({ name }) => name);
    if (!names.includes(path)) {
      throw new Error(
        `Cannot read the dataset ${path}: ${messageOf(error)}. ` +
          `Give a JSON or JSON Lines file, or one of: ${names.join(", ")}.`,
      );
    }
    const tasks = await collect(client.datasets.tasks(path), count);
    return tasks.map((task, index) => [`Task ${index + 1} of ${path}`, task]);
  }
  return rowsOf(text, path, count);
}

/** Each choice is a file or a dataset on the server, with `:COUNT` to take only its first rows. */
export async function readTasks(client: Client, choices: readonly string[]): Promise<SmokeTask[]> {
  const tasks: SmokeTask[] = [];
  for (const [position, choice] of choices.entries()) {
    const [, path = choice, count = Infinity] = /^(.+):(\d+)$/.exec(choice) ?? [];
    const rows = await readRows(client, path, Number(count));
    if (rows.length === 0) throw new Error(`${choice} gives no tasks. At least one is needed.`);

    const isNameTaken = tasks.some(({ metadata }) => metadata.dataset === basename(path));
    const dataset = isNameTaken ? `${basename(path)} (${position + 1})` : basename(path);
    rows.forEach(([source, value], row) => {
      tasks.push({ ...toQuestion(value, source), metadata: { dataset, row } });
    });
  }
  return tasks;
}

export function toJsonLines(tasks: readonly SmokeTask[]): string {
  const lines = tasks.map(({ messages, answer, metadata }) =>
    JSON.stringify({ messages, answer, metadata }),
  );
  return lines.join("\n");
}
