import { expect, test } from "vitest";
import { createDeployment } from "../helpers/deployment.ts";
import { succeed } from "../helpers/problems.ts";
import { promptOf, TestRun } from "../helpers/runs.ts";
import { useWebhook } from "../helpers/webhook-server.ts";

const RUNTIMES = ["node", "deno", "workerd"] as const;
const STEPS = 8;
const ROLLOUTS_PER_BATCH = 12;

// Postgres itself notes who commits each rollout.
const NOTE_COMMITS = [
  "create table commits (id text, instance text)",
  `create function note_commit() returns trigger language plpgsql as $$ begin
    insert into commits values (new.id, current_setting('application_name'));
    return null;
  end $$`,
  `create trigger note_commit after update of status on rollouts for each row
    when (new.status = 'succeeded') execute function note_commit()`,
];

const webhook = useWebhook();

test("Node, Deno and workerd finish one run on one database", async () => {
  const deployment = await createDeployment();
  await deployment.sql(...NOTE_COMMITS);
  const named = (name: string) => ({
    ROLLYARD_CONCURRENCY: "2",
    DATABASE_URL: `${deployment.store.env.DATABASE_URL}?application_name=${name}`,
  });
  const instances = await Promise.all(
    RUNTIMES.map((runtime) => deployment.start(runtime, named(runtime))),
  );
  deployment.inference.options = { delayMs: 300, answer: ({ index }) => String(index) };
  // As behind a load balancer. A secret that one instance sealed is opened by the others.
  let turn = 0;
  const call = (...args) => instances[turn++ % instances.length].call(...args);
  await succeed(call("PUT", "/v1/rewards/hook", { body: webhook.reward }));

  const total = STEPS * ROLLOUTS_PER_BATCH;
  const settings = { steps: STEPS, rollouts_per_batch: ROLLOUTS_PER_BATCH, rewards: ["hook"] };
  const run = await TestRun.sampling({ ...instances[2], call }, total, settings);
  const batches = await run.train(STEPS);

  expect((await run.get()).status).toBe("succeeded");
  const sequences = batches.flatMap((batch) => batch.sequences);
  expect(sequences.map(({ reward }) => reward).join("")).toBe("01".repeat(total));
  expect(new Set(sequences.map(promptOf)).size).toBe(total);

  const commits = await deployment.sql("select id, instance from commits");
  expect(commits.map(({ id }) => id).sort()).toEqual(
    [...new Set(sequences.map(({ rollout_id }) => rollout_id))].sort(),
  );
  const committers = new Set(commits.map(({ instance }) => instance));
  expect(committers).toEqual(new Set(RUNTIMES));
});
