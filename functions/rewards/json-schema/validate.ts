import { type OutputUnit, type ValidationResult, validate } from "@cfworker/json-schema";
import { messageOf } from "../../../schemas/problem.ts";
import { MAX_STEPS_WITHOUT_THREAD } from "../regex/pattern.ts";
import type { JobHost } from "../sandbox/jobs.ts";
import { type Judgement, scored, unscored } from "../scorer.ts";
import { type CompiledSchema, compileSchema } from "./compile.ts";

export interface JsonSchemaJob {
  kind: "json_schema";
  schema: unknown;
  json: string;
  timeoutSeconds: number;
}

const MAX_DEPTH = 100;
/** What one look at an array or object costs, in a pattern's steps. */
const STEPS_PER_READ = 10;

class TooMuchWork extends Error {}
type Spend = (steps: number) => void;

function budgetOf(steps: number): Spend {
  let left = steps;
  return (spent) => {
    left -= spent;
    if (left < 0) throw new TooMuchWork();
  };
}

/** Without prototypes, or every object would seem to have a "constructor". */
function bare(value: unknown, watch: (container: object) => object, depth = 0): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (depth === MAX_DEPTH) throw new Error(`it is nested more than ${MAX_DEPTH} deep`);
  if (Array.isArray(value)) return watch(value.map((item) => bare(item, watch, depth + 1)));
  const entries = Object.entries(value).map(([key, item]) => [key, bare(item, watch, depth + 1)]);
  return watch(Object.setPrototypeOf(Object.fromEntries(entries), null));
}

/** The validator takes no budget, but all its loops read from the reply or follow a $ref. */
function metered<Container extends object>(container: Container, spend: Spend): Container {
  return new Proxy(container, {
    get(target, key) {
      spend(STEPS_PER_READ);
      return Reflect.get(target, key);
    },
  });
}

/** The validator calls `new RegExp` itself, so that is replaced for this one synchronous call. */
function withPatterns(
  { patterns }: CompiledSchema,
  spend: Spend,
  run: () => ValidationResult,
): ValidationResult {
  const Native = RegExp;
  globalThis.RegExp = new Proxy(Native, {
    construct(_target, [source, flags]) {
      const pattern = patterns.get(source);
      if (!pattern) return new Native(source, flags);
      return {
        test(text: string) {
          spend(pattern.cost * (text.length + 1));
          return pattern.test(text);
        },
      };
    },
  });
  try {
    return run();
  } finally {
    globalThis.RegExp = Native;
  }
}

/** The first fault. Those before it only say which subschema it is in. */
function explain(errors: OutputUnit[]): string {
  const isWrapper = ({ keyword, keywordLocation }: OutputUnit, index: number) =>
    !/^(any|one)Of$/.test(keyword) &&
    (keyword === "$ref" || errors[index + 1]?.keywordLocation.startsWith(`${keywordLocation}/`));
  const fault = errors.find((error, index) => !isWrapper(error, index)) ?? errors[0];
  return `The JSON does not fit the schema at ${fault?.instanceLocation}: ${fault?.error}`;
}

export function validateReply(job: JsonSchemaJob, host: JobHost): Judgement {
  host.allow(job.timeoutSeconds, unscored(`The schema timed out after ${job.timeoutSeconds} s.`));
  let schema: CompiledSchema;
  try {
    schema = compileSchema(job.schema);
  } catch (error) {
    return unscored(`The task's metadata.schema is broken: ${messageOf(error)}.`);
  }

  const spend = host.isThread ? () => {} : budgetOf(MAX_STEPS_WITHOUT_THREAD);
  const watch = <Part extends object>(part: Part) => (host.isThread ? part : metered(part, spend));
  let reply: unknown;
  try {
    reply = bare(JSON.parse(job.json), watch);
  } catch (error) {
    return scored(0, `The reply is not JSON: ${messageOf(error)}.`);
  }

  try {
    const { valid, errors } = withPatterns(schema, spend, () =>
      validate(reply, schema.root, schema.draft, watch(schema.lookup)),
    );
    return valid ? scored(1) : scored(0, explain(errors));
  } catch (error) {
    // The validator puts each key into a URI.
    if (error instanceof URIError) return scored(0, "The JSON has a key that is not Unicode.");
    if (!(error instanceof TooMuchWork)) return unscored(`The schema failed: ${messageOf(error)}.`);
    return unscored("This schema and reply are too much work for this runtime. Score it on Node.");
  }
}
