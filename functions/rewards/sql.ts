import { invalid } from "../../schemas/problem.ts";
import type { SqlReward } from "../../schemas/rewards/sql.ts";
import { codeOf } from "./sandbox/code-block.ts";
import { oneByOne, type RewardKind, unscored } from "./scorer.ts";

const TRIAL = { kind: "sql", gold: "select 1", query: "select 1" } as const;

/** 1 if the reply's query gives the rows that the task's answer, a query too, gives. */
export const sql: RewardKind<SqlReward> = {
  async prepare({ platform }, spec) {
    const { database, timeout_seconds: timeoutSeconds } = spec;
    if (database === undefined || !platform.sandboxes.hasThreads) return spec;
    const trial = { ...TRIAL, database, timeoutSeconds };
    const { error } = await platform.sandboxes.run(trial, platform.stopping);
    if (error !== null) throw invalid(`database: ${error}`);
    return spec;
  },

  // sql.js cannot interrupt a query.
  needs: () => ["threads"],

  open: ({ platform }, spec) =>
    oneByOne(({ text }, { task: { answer, metadata }, signal }) => {
      if (answer === null) return unscored('The task has no "answer": the gold query.');
      const database = metadata.database ?? spec.database;
      if (typeof database !== "string") {
        return unscored(
          'Give the reward "database" or the task "metadata.database": SQL that makes the tables.',
        );
      }
      const job = { database, gold: answer, query: codeOf(text) };
      const timeoutSeconds = spec.timeout_seconds;
      return platform.sandboxes.run({ kind: "sql", ...job, timeoutSeconds }, signal);
    }),
};
