// Which stored rows an audit reads. They are written with SQL, since sampling them would be slow.
import { sql } from "drizzle-orm";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Client } from "../../../../clients/typescript/client.ts";
import { AUDIT_LIMITS } from "../../../../schemas/audit.ts";
import { startTestServer, type TestServer } from "../../../helpers/server.ts";

let server: TestServer;
let client: Client;
const against = { name: "exact" };
const execute = (statement: string) => server.platform.db.execute(sql.raw(statement));

beforeAll(async () => {
  server = await startTestServer();
  client = new Client(server);
  const webhook = { kind: "webhook", secret: `whsec_${"a".repeat(32)}`, url: server.url } as const;
  for (const max_attempts of [1, 2]) await client.rewards.put("ours", { ...webhook, max_attempts });
});
afterAll(() => server?.close());

/** Rollout i is NAME-i, and claims to have `size` trajectories. Only NAME-i-t is really there. */
async function fillRun(name: string, count: number, size: number) {
  await client.runs.create({ name, rollouts_per_batch: 1 });
  await execute(`
    with added as (
      insert into rollouts (id, project_id, run_id, status, finished_at, record, trajectory_count)
      select '${name}-' || i, project_id, id, 'succeeded', now(), '{}', ${size}
      from runs, generate_series(1, ${count}) i where name = '${name}' order by i
      returning id, project_id)
    insert into trajectories (id, project_id, rollout_id, finish_reason, sampled_tokens)
    select id || '-t', project_id, id, 'stop', 1 from added`);
}

function addScore(rollout: string, name: string, version: number, score: number | null) {
  return execute(`
    insert into scores (project_id, rollout_id, trajectory_id, reward_name, reward_version, score)
    select project_id, rollout_id, id, '${name}', ${version}, ${score}
    from trajectories where rollout_id = '${rollout}'`);
}

test("a score is the newest of the wanted version that is not null", async () => {
  await fillRun("again", 2, 1);
  await execute("update rollouts set record = null where id = 'again-2'");
  await addScore("again-1", "exact", 1, 1);
  for (const score of [0.125, 0.25, null]) await addScore("again-1", "ours", 1, score);
  await addScore("again-1", "ours", 2, 0.5);
  const audit = (version) => client.rewards.audit("ours", { version, against, run: "again" });
  expect(await audit(1)).toMatchObject({
    compared: 1,
    left_out: { empty_rollouts: 1 },
    calibration_error: { value: 0.75 },
  });
  expect((await audit(undefined)).calibration_error.value).toBe(0.5);
});

test("past the limit on trajectories the newest rollouts are read", async () => {
  await fillRun("wide", 51, AUDIT_LIMITS.trajectories / 50);
  for (const name of ["ours", "exact"]) await addScore("wide-1", name, 1, 1);
  expect(await client.rewards.audit("ours", { version: 1, against, run: "wide" })).toMatchObject({
    rollouts: 50,
    capped: true,
    compared: 0,
  });
});

test("past the limit on rollouts too, yet a label finds an old one", async () => {
  await fillRun("long", AUDIT_LIMITS.rollouts + 1, 1);
  await addScore("long-1", "ours", 2, 1);
  expect(await client.rewards.audit("ours", { against, run: "long" })).toMatchObject({
    rollouts: AUDIT_LIMITS.rollouts,
    capped: true,
    left_out: { without_score: AUDIT_LIMITS.rollouts },
  });
  const labels = [{ trajectory_id: "long-1-t", score: 1 }];
  expect(await client.rewards.audit("ours", { against: labels, run: "long" })).toMatchObject({
    rollouts: 1,
    capped: false,
    compared: 1,
  });
});
