import { expect, test } from "vitest";
import { createDeployment } from "../helpers/deployment.ts";
import { expectProblem } from "../helpers/problems.ts";
import { PATIENTLY } from "../helpers/runs.ts";

const request = { policy: "remote", task: { prompt: "21" } };

test("refuses to serve until the database is migrated, and tells only the operator why", async () => {
  const deployment = await createDeployment({ isMigrated: false });
  const api = await deployment.start("workerd");

  expectProblem(await api.call("GET", "/v1/runs"), 503, "not_ready", "rollyard migrate");
  expectProblem(await api.call("GET", "/v1/runs", { key: "other" }), 503, "not_ready", "its log");

  await deployment.sql();
  expect((await api.call("GET", "/v1/runs")).status).toBe(200);
});

test("refuses to serve while a read can miss a write", async () => {
  const deployment = await createDeployment();
  // Stands in for Hyperdrive's cache: a read after the update gives what the read before it gave.
  await deployment.sql(`create trigger stale before update on installation for each row
    execute function suppress_redundant_updates_trigger()`);
  const api = await deployment.start("workerd");
  expectProblem(await api.call("GET", "/v1/runs"), 503, "not_ready", "--caching-disabled");

  await deployment.sql("drop trigger stale on installation");
  expect((await api.call("GET", "/v1/runs")).status).toBe(200);
});

test("reads the XML of an S3 error", async () => {
  const deployment = await createDeployment();
  const api = await deployment.start("workerd", { S3_BUCKET: "no-such-bucket" });

  expectProblem(await api.call("GET", "/v1/runs"), 503, "not_ready", "bucket does not exist");
});

test("wakes more consumers for a backlog, and the cron trigger makes up for lost messages", async () => {
  const deployment = await createDeployment();
  // This instance drives nothing and sends no message.
  const api = await deployment.start("node", { ROLLYARD_ROLE: "api" });
  const worker = await deployment.start("workerd", { ROLLYARD_CONCURRENCY: "2" });
  let release: (text: string) => void;
  const reply = new Promise<string>((resolve) => {
    release = resolve;
  });
  deployment.inference.options.answer = () => reply;
  await api.client.policies.put("remote", deployment.inference.policy);
  const rollouts = await Promise.all(
    Array.from({ length: 12 }, () => api.client.rollouts.create(request)),
  );
  expect(await deployment.sql("select distinct status from rollouts")).toEqual([
    { status: "queued" },
  ]);

  await worker.call("GET", "/cdn-cgi/handler/scheduled");
  // One message began it, and no consumer holds more than two.
  await expect.poll(() => deployment.inference.openCount, PATIENTLY).toBe(12);

  release("12");
  for (const { id } of rollouts) {
    expect((await api.call("GET", `/v1/rollouts/${id}?wait=30`)).body.status).toBe("succeeded");
  }
  await api.service.stop();
  const connectionsOfWorker = async () => {
    const others =
      "datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()";
    return (await deployment.sql(`select pid from pg_stat_activity where ${others}`)).length;
  };
  await expect.poll(connectionsOfWorker, { ...PATIENTLY, interval: 250 }).toBe(0);
});

test("is public whatever its own address, so it refuses loopback unless that is allowed", async () => {
  const deployment = await createDeployment();
  const api = await deployment.start("workerd", { ROLLYARD_ALLOW_HOSTS: "" });
  const { policy, url } = deployment.inference;

  for (const host of ["127.0.0.1", "localhost"]) {
    const body = { ...policy, urls: [url.replace("127.0.0.1", host)] };
    expectProblem(await api.call("PUT", "/v1/policies/p", { body }), 400, "address_refused");
  }
});
