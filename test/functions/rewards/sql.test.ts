import { expect, test } from "vitest";
import { useSandboxes } from "../../helpers/sandboxes.ts";

const database = `create table film (name text, rating real);
  insert into film values ('a', 5), ('b', 5), ('c', 4), ('d', 3), ('e', 3), ('f;', 0.1);`;
const ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n)";
const BEST = "select name from film order by rating desc";

const { score, prepare } = useSandboxes("node");
const run = (answer, query, options = {}) =>
  score({ kind: "sql", database, ...options }, { answer }, query);
const names = (letters) => `values ${[...letters].map((letter) => `('${letter}')`)}`;

test.each([
  ["select name from film", "```sql\nSELECT name AS n FROM film ORDER BY 1 DESC; -- done\n```", 1],
  [
    "select name from (select * from film order by name)",
    "select name from film order by 1 desc",
    1,
  ],
  ["select name from film order by name", "select name from film order by name desc", 0],
  ["select rating from film", "select distinct rating from film", 0],
  ["values (1), (1), (2)", "values (1), (2), (2)", 0],
  ["select 0.3, 2", "select 0.1 + 0.2, 2.0", 1],
  ["select 1e-70", "select 1e-71", 0],
  ["select 9007199254740993", "select 9007199254740992", 0],
  ["select 1", "select '1'", 0],
  ["select null", "select 'null'", 0],
  ["select 1 where 0", "select 1, 2 where 0", 0],
  ["select 1; select rating from film where name = 'f;';", "select 0.1", 1],
  ["select absent; select 2", "select 2", 1],
  // The gold leaves the order of tied rows open, and which of them a LIMIT keeps.
  [`${BEST} limit 1`, names("a"), 1],
  [`${BEST} limit 1`, names("b"), 1],
  [`${BEST} limit 1`, names("c"), 0],
  [`${BEST} limit 4`, names("bace"), 1],
  [`${BEST} limit 4`, names("bcae"), 0],
  [`${BEST} limit 2`, names("bb"), 0],
  [`${BEST} limit 3 offset 1`, names("ace"), 1],
  [`${BEST} limit 2, 1`, names("a"), 0],
  ["select name from film limit 1", names("e"), 1],
])("against %j, %j scores %d", async (gold, query, expected) => {
  expect((await run(gold, query)).score).toBe(expected);
});

test.each([
  ["select 2", "wrong", /other rows than expected/],
  [`${ENDLESS} select i from n`, "wrong", /wrong number of rows/],
  ["select zeroblob(100000000)", "wrong", /too large/],
  ["select absent from film", "invalid", /no such column: absent/],
  ["select 1; select 2", "invalid", /more than one statement/],
  ["", "invalid", /empty/],
  ["pragma query_only = off", "invalid", /does not start with SELECT/],
  ["with x as (select 1) delete from film returning 1", "invalid", /readonly/],
  ["select length(zeroblob(900000000) || 'x')", "invalid", /out of memory/],
  [`${ENDLESS} select count(*) from n`, "timed_out", /timed out/],
])("%j is %s", async (query, outcome, feedback) => {
  expect(
    await run("select 1", query, { timeout_seconds: outcome === "timed_out" ? 0.3 : 5 }),
  ).toMatchObject({
    score: 0,
    feedback: expect.stringMatching(feedback),
    metrics: { invalid: 0, wrong: 0, timed_out: 0, [outcome]: 1 },
  });
});

test.each(["select absent", "select absent; select 2", " ", `${ENDLESS} select count(*) from n`])(
  "the broken gold %j leaves the reply unscored",
  async (gold) => {
    const judged = await run(gold, "select 1", { timeout_seconds: 0.3 });
    expect(judged).toMatchObject({
      score: null,
      error: expect.stringMatching(/gold query is broken/),
    });
  },
);

test("a task's database replaces the reward's, and leaves nothing for the next job", async () => {
  const own = `attach 'kept' as kept; create table kept.t (x); create table public.film (x);`;
  const task = { answer: "select count(*) from film", metadata: { database: own } };
  const scoreOwn = () => score({ kind: "sql", database }, task, "select 0");
  expect([(await scoreOwn()).score, (await scoreOwn()).score]).toEqual([1, 1]);
});

test("a database that cannot be made is refused", async () => {
  await expect(prepare({ kind: "sql", database: "create tabel t (x)" })).rejects.toThrow(
    /^database: .*near "tabel"/,
  );
});
