// Defog's gold queries under the sql reward: against their own task, and against another's.
import { readFile } from "node:fs/promises";
import type { Client } from "../../../clients/typescript/client.ts";
import { statementsOf } from "../../../functions/rewards/sql/statements.ts";
import { rounded } from "../rig/findings.ts";
import { dataPath } from "./data.ts";
import { withServer } from "./scoring-server.ts";

const DATABASES = ["academic", "restaurants", "scholar"];
const QUESTIONS = 75;
const CSV_FIELD = /(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r?\n|$)/gy;

interface Question {
  db_name: string;
  question: string;
  /** Acceptable queries, separated by semicolons. */
  query: string;
}

async function readQuestions(): Promise<Question[]> {
  const text = await readFile(dataPath("text2sql/questions_gen_sqlite.csv"), "utf8");
  const rows: string[][] = [[]];
  for (const [, quoted, bare = "", end] of text.matchAll(CSV_FIELD)) {
    rows.at(-1)?.push(quoted?.replaceAll('""', '"') ?? bare);
    if (end !== ",") rows.push([]);
  }
  const [header = [], ...records] = rows;
  return records
    .map((record) => Object.fromEntries(header.map((name, index) => [name, record[index]])))
    .filter(({ db_name }) => DATABASES.includes(db_name));
}

async function measure(client: Client) {
  for (const name of DATABASES) {
    const database = await readFile(dataPath(`text2sql/${name}.sql`), "utf8");
    await client.rewards.put(name, { kind: "sql", database });
  }
  const score = async ({ db_name, question, query }: Question, response: string) => ({
    question,
    ...(await client.rewards.score(db_name, {
      task: { prompt: question, answer: query },
      response,
    })),
  });

  const questions = await readQuestions();
  const [firsts, alternatives, others] = [[], [], []] as Awaited<ReturnType<typeof score>>[][];
  const started = performance.now();
  for (const question of questions) {
    const [first, ...rest] = statementsOf(question.query).map(({ sql }) => sql);
    firsts.push(await score(question, first));
    for (const query of rest) alternatives.push(await score(question, query));
    const alike = questions.filter(({ db_name }) => db_name === question.db_name);
    others.push(await score(alike[(alike.indexOf(question) + 1) % alike.length], first));
  }
  const all = [...firsts, ...alternatives, ...others];
  const passing = (results: typeof all) => results.filter(({ score }) => score === 1);
  return {
    passed: passing(firsts).length === QUESTIONS,
    gold: { queries: firsts.length, passed: passing(firsts).length },
    alternatives: { queries: alternatives.length, passed: passing(alternatives).length },
    passed_with_the_previous_questions_query: passing(others).map(({ question }) => question),
    unscored: [...new Set(all.flatMap(({ error }) => error ?? []))],
    ms_per_query: rounded((performance.now() - started) / all.length),
  };
}

export function sql() {
  return withServer(measure);
}
