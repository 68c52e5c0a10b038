import { execFile } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const SCRIPT = fileURLToPath(new URL("./parity.py", import.meta.url));

/** Runs one function of parity.py on each job. */
export async function runReference<Result>(
  scratch: string,
  command: "create" | "score" | "encode",
  jobs: unknown[],
): Promise<Result[]> {
  const python = process.env.ROLLYARD_PYTHON;
  if (!python) {
    throw new Error("Set ROLLYARD_PYTHON to a Python that has torch, transformers and peft.");
  }
  const input = join(scratch, "input.json");
  const output = join(scratch, "output.json");
  const asLists = (_: string, value: unknown): unknown =>
    value instanceof Int32Array ? [...value] : value;
  await writeFile(input, JSON.stringify(jobs, asLists));
  const env = { ...process.env, HF_HUB_DISABLE_TELEMETRY: "1", HF_HUB_OFFLINE: "1" };
  await promisify(execFile)(python, [SCRIPT, command, input, output], { env });
  return JSON.parse(await readFile(output, "utf8"));
}
