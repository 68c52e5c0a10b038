import { putDefinition } from "../../db/definitions.ts";
import type { Scope } from "../../db/scope.ts";
import type { Definition } from "../../db/tables/definitions.ts";
import { discardTasks, stageTasks } from "../../db/tasks.ts";
import { newId } from "../../schemas/ids.ts";
import { invalid } from "../../schemas/problem.ts";
import type { Task } from "../../schemas/task.ts";
import { RunningHash } from "../hash.ts";

const CHUNK_CHARACTERS = 2 ** 20;

type Tasks = AsyncIterable<Task> | Iterable<Task>;

async function stage(
  scope: Scope,
  name: string,
  taskSet: string,
  tasks: Tasks,
): Promise<{ count: number; sha256: string }> {
  const hash = new RunningHash();
  let count = 0;
  let chunk: string[] = [];
  let chunkCharacters = 0;
  const flush = async (): Promise<void> => {
    await stageTasks(scope, taskSet, count - chunk.length, chunk);
    chunk = [];
    chunkCharacters = 0;
  };
  for await (const task of tasks) {
    const body = JSON.stringify({ ...task, id: task.id ?? `${name}:${count}` });
    hash.add(body);
    chunk.push(body);
    chunkCharacters += body.length;
    count++;
    if (chunkCharacters >= CHUNK_CHARACTERS) await flush();
  }
  if (count === 0) {
    throw invalid(
      'The dataset has no tasks. Send JSON Lines such as {"prompt": "2+2?", "answer": "4"}.',
    );
  }
  await flush();
  return { count, sha256: hash.finish() };
}

/** All or nothing: the tasks are staged in chunks, and one new row then makes them the dataset. */
export async function importDataset(
  scope: Scope,
  name: string,
  tasks: Tasks,
  options: { isBuiltIn?: boolean } = {},
): Promise<Definition<"dataset">> {
  const task_set = newId("tasks");
  let dataset: Definition<"dataset"> | undefined;
  try {
    const { count, sha256 } = await stage(scope, name, task_set, tasks);
    const spec = { task_set, tasks: count };
    dataset = await putDefinition(scope, { kind: "dataset", name, spec, sha256 }, options);
    return dataset;
  } finally {
    if (dataset?.spec.task_set !== task_set) await discardTasks(scope, task_set);
  }
}
