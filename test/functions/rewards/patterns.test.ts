import { describe, expect, test } from "vitest";
import { useSandboxes } from "../../helpers/sandboxes.ts";

const NEARLY = `${"a".repeat(60)}!`;
const inline = useSandboxes("inline");
const onThread = useSandboxes("node");

describe("regex", () => {
  test.each([
    [{ pattern: "\\d+" }, "it is 42.", 1],
    [{ pattern: "^\\d+$" }, "42\nor not", 0],
    [{ pattern: "^yes$", flags: "im" }, "so:\nYES", 1],
    [{ pattern: "^<think>.+</think>", flags: "s" }, "<think>\nhm</think>4", 1],
    [{ pattern: "^(?<word>\\p{L}+)\\u0021$" }, "été!", 1],
    [{ pattern: "^(a+)+$" }, NEARLY, 0],
  ])("%j on %j scores %d", async (spec, text, expected) => {
    expect((await inline.score({ kind: "regex", ...spec }, {}, text)).score).toBe(expected);
  });

  test("a pattern that backtracks runs only where it can be stopped", async () => {
    const spec = { kind: "regex", pattern: "^(a+)+\\1(?!b)$", timeout_seconds: 0.2 };
    expect((await onThread.score(spec, {}, "aa")).score).toBe(1);
    expect(await onThread.score(spec, {}, NEARLY)).toMatchObject({
      score: null,
      error: expect.stringMatching(/timed out/),
    });
    expect((await inline.score(spec, {}, NEARLY)).error).toMatch(/on Node/);
  });

  test("a bad pattern is refused", async () => {
    await expect(inline.prepare({ kind: "regex", pattern: "(a" })).rejects.toThrow(/^pattern: /);
  });
});

describe("json_schema", () => {
  const schema = {
    type: "object",
    required: ["tags"],
    properties: { tags: { type: "array", items: { $ref: "#/$defs/tag" } } },
    patternProperties: { "^(a+)+$": { type: "integer" } },
    $defs: { tag: { type: "string", pattern: "^(a+)+$" } },
  };
  const run = (schema, text, where = inline) =>
    where.score({ kind: "json_schema", schema }, {}, text);

  test.each([
    ['Here:\n```json\n{"tags": ["aa"]}\n```', null],
    [`{"tags": [], "${NEARLY}": "free"}`, null],
    [`{"tags": ["a", "${NEARLY}"]}`, /at #\/tags\/1: String does not match/],
    ['{"tags": [], "aa": 1.5}', /at #\/aa: .*integer/],
    ["{}", /required property "tags"/],
    ["{tags: []}", /not JSON/],
    [`${"[".repeat(200)}${"]".repeat(200)}`, /nested/],
  ])("%j gets the feedback %s", async (text, feedback) => {
    expect(await run(schema, text)).toMatchObject(
      feedback ? { score: 0, feedback: expect.stringMatching(feedback) } : { score: 1 },
    );
  });

  test("an object has only its own properties", async () => {
    expect((await run({ required: ["constructor"] }, "{}")).score).toBe(0);
  });

  test("a task's schema replaces the reward's, and a broken one is not the reply's fault", async () => {
    const withOwn = (own) =>
      inline.score({ kind: "json_schema", schema }, { metadata: { schema: own } }, "7");
    expect((await withOwn({ type: "integer" })).score).toBe(1);
    expect(await withOwn({ type: "int" })).toMatchObject({
      score: null,
      error: expect.stringMatching(/metadata.schema is broken: type/),
    });
  });

  test("a schema whose work doubles at each level ends, with a thread or without", async () => {
    const branch = { items: { $ref: "#" } };
    const deep = `${"[".repeat(60)}${"]".repeat(60)}`;
    expect((await run({ allOf: [branch, branch] }, deep)).error).toMatch(/too much work/);
    expect((await run({ allOf: [branch, branch] }, deep, onThread)).error).toMatch(/timed out/);
  });

  test.each([
    [{ $ref: "https://schemas.invalid/a.json" }, /nothing is fetched/],
    [{ properties: { a: { required: true } } }, /properties.a.required/],
    [{ pattern: "(" }, /regular expression/],
  ])("the schema %j is refused", async (schema, reason) => {
    await expect(inline.prepare({ kind: "json_schema", schema })).rejects.toThrow(reason);
  });
});
