import { execFile } from "node:child_process";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

const run = promisify(execFile);

/** A Python that has `packages`, in a virtual environment that later runs use again. */
export async function pythonWith(name: string, packages: string[]): Promise<string> {
  const folder = join(tmpdir(), `rollyard-bench-venv-${name}`);
  const python = join(folder, "bin", "python");
  await run("python3", ["-m", "venv", folder]);
  await run(python, [
    "-m",
    "pip",
    "install",
    "--quiet",
    "--disable-pip-version-check",
    ...packages,
  ]);
  return python;
}
