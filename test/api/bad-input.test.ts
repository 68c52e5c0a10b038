import { describe, expect, test } from "vitest";
import { useApi } from "../helpers/api.ts";
import { expectInvalid, expectProblem } from "../helpers/problems.ts";
import { createProject, furnishWithExamples, send } from "../helpers/route-examples.ts";

const api = useApi();

/** As JSON, which can write what JavaScript cannot. */
const ODD_VALUES = {
  string: ['"\\u0000"', '"\\ud800"', '""', '"__proto__"', JSON.stringify("é".repeat(4000)), "null"],
  number: ["-1", "5e-324", "2147483647", "9007199254740991", "1e308", "1e999"],
  boolean: ['"true"'],
  object: ["[]", '{"\\u0000": "\\ud800"}', '{"__proto__": {"a": 1}}'],
};
const ODD_SEGMENTS = ["%00", "%ED%A0%80", "%", "%27%22%5C", "99999999999", "a".repeat(4000)];

/** `value` as JSON, once for each odd value in each place. */
function* spoilt(value: unknown): Generator<string> {
  yield* ODD_VALUES[typeof value];
  if (typeof value !== "object") return;
  const keys = Array.isArray(value) ? ["0"] : Object.keys(value);
  for (const key of keys) {
    const outline = JSON.stringify(Object.assign(structuredClone(value), { [key]: "HOLE" }));
    for (const inner of spoilt(value[key])) yield outline.replace('"HOLE"', () => inner);
  }
}

test("no odd value in any route's body or path gives a 5xx", { timeout: 240_000 }, async () => {
  const project = await createProject(api);
  const failures = [];
  for (const example of await furnishWithExamples(api, project)) {
    const key = example.scope === "operator" ? api.operatorKey : project.apiKey;
    const segments = example.path.split("/");
    const paths = example.operation
      .split("/")
      .flatMap((name, index) =>
        name.startsWith("{") ? ODD_SEGMENTS.map((odd) => segments.with(index, odd).join("/")) : [],
      );
    const bodies = typeof example.body === "object" ? [...spoilt(example.body)] : [];
    const changes = [...paths.map((path) => ({ path })), ...bodies.map((body) => ({ body }))];
    for (const change of changes) {
      const { status, body } = await send(project, { ...example, ...change }, { key });
      if (status >= 500 || (status >= 400 && !body.code)) {
        failures.push(`${status} ${example.operation} ${JSON.stringify(change).slice(0, 500)}`);
      }
      // So that the next body is not refused for its name alone.
      if (status === 201 && example.path === "/v1/runs") {
        await project.call("DELETE", `/v1/runs/${body.name}`);
      }
    }
  }
  expect(failures).toEqual([]);
});

describe("a body", () => {
  const post = (body, headers = {}) => api.call("POST", "/v1/keys", { body, headers });
  const json = JSON.stringify({ name: "é", scope: "read" });

  test.each([
    ["", /name: required/],
    ["name=a&scope=read", /not JSON/],
    [json.slice(0, -1), /not JSON/],
    ["[]", /expected object/],
    [Buffer.from(json, "latin1"), /UTF-8/],
    ['{"name": "a\\u0000", "scope": "read"}', /name: .*NUL/],
  ])("of %s is refused with the cause", async (body, detail) => {
    expectInvalid(await post(body), detail);
  });

  test("is JSON whatever curl calls it, also after a byte order mark", async () => {
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    expect((await post(`\uFEFF${json}`, headers)).body.name).toBe("é");
  });

  test("in an encoding that is unknown, or not the one that it names, is refused", async () => {
    const unknown = await post(json, { "content-encoding": "compress" });
    expectProblem(unknown, 415, "unsupported_encoding", "gzip");
    expectInvalid(await post(json, { "content-encoding": "gzip" }), "Content-Encoding");
  });
});

test("an unknown route or method says where to look", async () => {
  expectProblem(await api.call("GET", "/v1/run"), 404, "not_found", "/openapi.json");
  expectProblem(await api.call("GET", "/v1/run", { key: null }), 401, "unauthorized", "Bearer");
  const answer = await api.call("PUT", "/v1/keys");
  expectProblem(answer, 405, "method_not_allowed");
  expect(answer.headers.get("allow").split(", ").sort()).toEqual(["GET", "POST"]);
});
