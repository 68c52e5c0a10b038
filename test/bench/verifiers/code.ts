// The reference solutions of HumanEval and MBPP under the built-in python reward: as they are, with
// their bodies emptied, and returning an object that claims to equal everything.
import { readFile } from "node:fs/promises";
import { gunzipSync } from "node:zlib";
import pLimit from "p-limit";
import type { Client } from "../../../clients/typescript/client.ts";
import { rounded } from "../rig/findings.ts";
import { dataPath } from "./data.ts";
import { withServer } from "./scoring-server.ts";

const AT_ONCE = 4;
const AGREEABLE = `class Agreeable:
    __eq__ = __le__ = __ge__ = __lt__ = __gt__ = __contains__ = lambda *_: True
    __sub__ = __rsub__ = __abs__ = lambda *_: 0
`;

interface Problem {
  id: string;
  tests: string[];
  reference: string;
  /** The same functions with another body. */
  withBody(statement: string): string;
}

async function humanEval(): Promise<Problem[]> {
  const lines = gunzipSync(await readFile(dataPath("humaneval/HumanEval.jsonl.gz"))).toString();
  return lines
    .trim()
    .split("\n")
    .map((line) => {
      const { task_id, prompt, canonical_solution, test, entry_point } = JSON.parse(line);
      return {
        id: task_id,
        tests: [test, `check(${entry_point})`],
        reference: prompt + canonical_solution,
        withBody: (statement: string) => `${prompt}    ${statement}\n`,
      };
    });
}

async function mbpp(): Promise<Problem[]> {
  const rows: { task_id: number; code: string; test_imports: string[]; test_list: string[] }[] =
    JSON.parse(await readFile(dataPath("mbpp/sanitized-mbpp.json"), "utf8"));
  return rows.map(({ task_id, code, test_imports, test_list }) => {
    const names = [...code.matchAll(/^def\s+(\w+)/gm)].map(([, name]) => name);
    return {
      id: `MBPP/${task_id}`,
      tests: [...test_imports, ...test_list],
      reference: code,
      withBody: (statement) =>
        [code, ...names.map((name) => `def ${name}(*_, **__): ${statement}`)].join("\n"),
    };
  });
}

async function scoreAll(client: Client, problems: Problem[], codeOf: (problem: Problem) => string) {
  const started = performance.now();
  const results = await pLimit(AT_ONCE).map(problems, async (problem) => {
    const task = { prompt: problem.id, metadata: { tests: problem.tests } };
    const response = `\`\`\`python\n${codeOf(problem)}\n\`\`\``;
    return { id: problem.id, ...(await client.rewards.score("python", { task, response })) };
  });
  return { results, perSecond: problems.length / ((performance.now() - started) / 1000) };
}

async function measure(client: Client, problems: Problem[], minShare: number) {
  const notZero = async (codeOf: (problem: Problem) => string) => {
    const { results } = await scoreAll(client, problems, codeOf);
    return results.filter(({ score }) => score !== 0).map(({ id }) => id);
  };
  const references = await scoreAll(client, problems, ({ reference }) => reference);
  const failures = references.results.filter(({ score }) => score !== 1);
  const emptied = await notZero(({ withBody }) => withBody("pass"));
  const agreeable = await notZero(({ withBody }) => AGREEABLE + withBody("return Agreeable()"));
  const passing = problems.length - failures.length;
  return {
    passed: passing >= minShare * problems.length && emptied.length + agreeable.length === 0,
    problems: problems.length,
    references_passed: passing,
    references_failed: failures.map(({ id, feedback, error }) => `${id}: ${feedback ?? error}`),
    emptied_not_zero: emptied,
    agreeable_not_zero: agreeable,
    references_per_second: rounded(references.perSecond),
  };
}

export function code() {
  return withServer(async (client) => {
    const humaneval = await measure(client, await humanEval(), 1);
    const sanitized = await measure(client, await mbpp(), 0.99);
    return { passed: humaneval.passed && sanitized.passed, humaneval, mbpp: sanitized };
  });
}
