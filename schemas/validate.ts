import { z } from "zod";
import { LIMITS } from "./limits.ts";
import { invalid, messageOf } from "./problem.ts";

const MAX_REPORTED_ISSUES = 5;

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject) {
    const unknown = issue.keys.map((key) => JSON.stringify(key.slice(0, 64))).slice(0, 10);
    const known = Object.keys(issue.inst.shape).join(", ") || "none";
    return `unknown field ${unknown.join(", ")}; the known fields are: ${known}`;
  }
  if (issue.code === "invalid_type" && issue.input === undefined) {
    return `required (${issue.expected})`;
  }
  return undefined;
}

function describe(issue: z.core.$ZodIssue, parent: PropertyKey[]): string[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "invalid_union") {
    // The alternative of the right type is the one that the caller meant.
    const meant = issue.errors.find((issues) =>
      issues.every((inner) => inner.code !== "invalid_type" || inner.path.length > 0),
    );
    if (meant) return meant.flatMap((inner) => describe(inner, path));
  }
  return [path.length > 0 ? `${z.core.toDotPath(path)}: ${issue.message}` : issue.message];
}

/** Parses `value`, or throws a 400 that names each wrong field. `source` opens the message. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, source: string): T {
  const result = schema.safeParse(value, { error: explain });
  if (result.success) return result.data;
  const issues = result.error.issues.slice(0, MAX_REPORTED_ISSUES);
  const causes = issues.flatMap((issue) => describe(issue, [])).slice(0, MAX_REPORTED_ISSUES);
  throw invalid(`${source} is not valid. ${causes.join(". ")}.`);
}

function isNestedDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  const children = Array.isArray(value) ? value : Object.values(value);
  return children.some((child) => isNestedDeeperThan(levels - 1, child));
}

export function parseJson(text: string, source: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw invalid(`${source} is not JSON: ${messageOf(error)}.`);
  }
  if (isNestedDeeperThan(LIMITS.jsonDepth, value)) {
    throw invalid(`${source} is nested more than ${LIMITS.jsonDepth} levels deep. Flatten it.`);
  }
  return value;
}
