import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const DATA_FOLDER =
  process.env.ROLLYARD_BENCH_DATA ??
  fileURLToPath(new URL("../../../../shared/data", import.meta.url));

/** A file of the public data, which is not part of the repository. */
export function dataPath(name: string): string {
  const path = join(DATA_FOLDER, name);
  if (existsSync(path)) return path;
  throw new Error(`There is no ${path}. Set ROLLYARD_BENCH_DATA to the folder that has ${name}.`);
}

export async function readJsonLines<Row>(name: string): Promise<Row[]> {
  const lines = (await readFile(dataPath(name), "utf8")).split("\n");
  return lines.filter((line) => line.trim() !== "").map((line) => JSON.parse(line));
}
