import { readFile, stat } from "node:fs/promises";
import { z } from "zod";
import { ModelError } from "../../schemas/generation.ts";

export function isMissing(error: unknown): boolean {
  const code = (error as NodeJS.ErrnoException).code;
  return code === "ENOENT" || code === "ENOTDIR";
}

/** Failures that the next attempt would meet again, unlike a lack of file handles, say. */
const LASTING_FAILURES = ["EACCES", "EPERM", "EISDIR", "ELOOP", "ENAMETOOLONG"];

export function explainUnreadable(error: unknown, path: string): unknown {
  const { code = "" } = error as NodeJS.ErrnoException;
  if (!LASTING_FAILURES.includes(code)) return error;
  return new ModelError(`${path} cannot be read (${code}). Check the path and its permissions.`);
}

/** Follows links, so a link to nothing does not exist. */
export async function exists(path: string): Promise<boolean> {
  try {
    await stat(path);
    return true;
  } catch (error) {
    if (isMissing(error)) return false;
    throw explainUnreadable(error, path);
  }
}

export const JsonObject = z.record(z.string(), z.unknown());
export type JsonObject = z.infer<typeof JsonObject>;

/** Null when there is no such file. */
export async function readJsonObject(path: string): Promise<JsonObject | null> {
  if (!(await exists(path))) return null;
  const text = await readFile(path, "utf8").catch((error: unknown) => {
    throw explainUnreadable(error, path);
  });
  try {
    return JsonObject.parse(JSON.parse(text));
  } catch {
    throw new ModelError(`${path} is not a JSON object. Download or save it again.`);
  }
}

export function parseFields<T>(schema: z.ZodType<T>, json: unknown, path: string): T {
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map((issue) => `${issue.path.join(".")}: ${issue.message}`);
  throw new ModelError(`${path} is not valid (${faults.join("; ")}). Correct it or save it again.`);
}
