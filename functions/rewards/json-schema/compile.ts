import { dereference, type Schema, type SchemaDraft } from "@cfworker/json-schema";
import { z } from "zod";
import { compilePattern, type Pattern } from "../regex/pattern.ts";

export interface CompiledSchema {
  root: Schema;
  draft: SchemaDraft;
  /** Every subschema, by its URI. */
  lookup: Record<string, Schema | boolean>;
  patterns: Map<string, Pattern>;
}

const TypeName = z.enum(["null", "boolean", "integer", "number", "string", "array", "object"]);
const Count = z.int().min(0);
const Subschema = z.lazy(
  (): z.ZodType => z.preprocess((s) => (typeof s === "boolean" ? {} : s), Keywords),
);

function each(keywords: string, shape: z.ZodType): Record<string, z.ZodType> {
  return Object.fromEntries(keywords.split(" ").map((keyword) => [keyword, shape.optional()]));
}

/** The validator does not check a schema, and a misspelt one would pass or fail every reply. */
const Keywords: z.ZodType = z.looseObject({
  ...each(
    "type",
    z.preprocess((type) => [type].flat(), z.array(TypeName)),
  ),
  ...each("$ref pattern format", z.string()),
  ...each("required", z.array(z.string())),
  ...each("enum", z.array(z.unknown())),
  ...each("minimum maximum multipleOf", z.number()),
  ...each("minLength maxLength minItems maxItems minProperties maxProperties", Count),
  ...each("not if then else contains propertyNames additionalProperties", Subschema),
  ...each("additionalItems unevaluatedItems unevaluatedProperties", Subschema),
  ...each(
    "items",
    z.preprocess((items) => [items].flat(), z.array(Subschema)),
  ),
  ...each("allOf anyOf oneOf prefixItems", z.array(Subschema)),
  ...each("properties patternProperties dependentSchemas", z.record(z.string(), Subschema)),
  ...each("$defs definitions", z.record(z.string(), Subschema)),
  ...each("$dynamicRef", z.never("it is not supported; use $ref")),
});

function draftOf({ $schema = "" }: Schema): SchemaDraft {
  if (/draft-04/.test($schema)) return "4";
  if (/draft-0[67]/.test($schema)) return "7";
  return /2019-09/.test($schema) ? "2019-09" : "2020-12";
}

/** Throws what is wrong with the schema. */
export function compileSchema(schema: unknown): CompiledSchema {
  const [issue] = Keywords.safeParse(schema).error?.issues ?? [];
  if (issue) throw new Error([issue.path.join("."), issue.message].filter(Boolean).join(": "));
  const root = structuredClone(schema) as Schema;
  const lookup = dereference(root);
  const patterns = new Map<string, Pattern>();
  for (const part of Object.values(lookup)) {
    if (typeof part === "boolean") continue;
    if (part.$ref !== undefined && lookup[part.__absolute_ref__ ?? part.$ref] === undefined) {
      throw new Error(`$ref "${part.$ref}" is not in the schema, and nothing is fetched`);
    }
    // The validator's own test of this unofficial format takes exponential time.
    if (part.format === "url") part.format = "uri";
    for (const source of [part.pattern, ...Object.keys(part.patternProperties ?? {})]) {
      if (typeof source === "string") patterns.set(source, compilePattern(source));
    }
  }
  return { root, draft: draftOf(root), lookup, patterns };
}

export function backtracks({ patterns }: CompiledSchema): boolean {
  return [...patterns.values()].some(({ cost }) => !Number.isFinite(cost));
}
