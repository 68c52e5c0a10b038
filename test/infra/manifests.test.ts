// Holds the deployment files and their docs to the code. Nothing here needs a container engine.
import { readdirSync, readFileSync } from "node:fs";
import { sql } from "drizzle-orm";
import { expect, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { Client } from "../../clients/typescript/client.ts";
import { query } from "../../db/database.ts";
import { Variables } from "../../infra/shared/settings.ts";
import { startInferenceServer } from "../helpers/inference-server.ts";
import { PATIENTLY } from "../helpers/runs.ts";
import { startTestServer } from "../helpers/server.ts";

const SETTINGS = [
  ...Object.keys(Variables.shape),
  ...["ROLLYARD_DATA", "ROLLYARD_MODEL_ROOTS", "ROLLYARD_URL"],
];

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const manifests = readdirSync(new URL("../../infra/k8s", import.meta.url)).map(
  (name) => `infra/k8s/${name}`,
);
const resources = manifests.flatMap((path) =>
  parseAllDocuments(read(path)).map((each) => each.toJS()),
);
const find = (kind: string, name: string) =>
  resources.find((each) => each.kind === kind && each.metadata.name === name);

function settingOf({ spec }, name: string): number {
  return Number(spec.template.spec.containers[0].env.find((each) => each.name === name).value);
}

test("the deployment files name only settings that exist", () => {
  const paths = [
    ...manifests,
    "infra/docker/Dockerfile",
    "infra/docker/compose.yaml",
    "wrangler.toml",
  ];
  const named = paths.flatMap((path) => read(path).match(/\b(ROLLYARD|S3|AWS)_[A-Z_]+/g) ?? []);

  expect(named).toContain("ROLLYARD_ROLE");
  expect(named.filter((name) => !SETTINGS.includes(name))).toEqual([]);
});

test("docs/settings.md has every setting", () => {
  const page = read("docs/settings.md");

  expect(SETTINGS.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

test.each(["rollyard-api", "rollyard-worker"])("Kubernetes lets %s finish its drain", (name) => {
  const deployment = find("Deployment", name);

  expect(deployment.spec.template.spec.terminationGracePeriodSeconds).toBeGreaterThan(
    settingOf(deployment, "ROLLYARD_DRAIN_SECONDS") + 10,
  );
});

test("KEDA counts the rollouts that are running or could be claimed", async () => {
  const [{ metadata }] = find("ScaledObject", "rollyard-worker").spec.triggers;
  const inference = await startInferenceServer({ answer: () => new Promise(() => {}) });
  onTestFinished(inference.close);
  const server = await startTestServer({ env: { ROLLYARD_CONCURRENCY: "2" } });
  onTestFinished(server.close);
  const client = new Client({ url: server.url, apiKey: server.apiKey });
  const { db } = server.platform;
  const depth = async () => Number((await query(db, sql.raw(metadata.query)))[0].count);
  const enqueue = () => client.rollouts.create({ policy: "remote", task: { prompt: "21" } });
  await client.policies.put("remote", inference.policy);
  expect(await depth()).toBe(0);

  await Promise.all([enqueue(), enqueue()]);
  await expect.poll(() => inference.openCount, PATIENTLY).toBe(2);
  const [cancelled, delayed] = await Promise.all([enqueue(), enqueue(), enqueue()]);
  expect(await depth()).toBe(5);
  await client.rollouts.cancel(cancelled.id);
  await db.execute(sql`update rollouts set available_at = now() + '1 h' where id = ${delayed.id}`);
  expect(await depth()).toBe(3);

  const run = { policy: "remote", dataset: "demo-held-out", rewards: ["exact"] };
  await client.runs.create({ ...run, name: "r", rollouts_per_batch: 4, steps: 1 });
  expect(await depth()).toBe(7);
  await client.runs.pause("r");
  expect(await depth()).toBe(3);

  expect(Number(metadata.targetQueryValue)).toBe(
    settingOf(find("Deployment", "rollyard-worker"), "ROLLYARD_CONCURRENCY"),
  );
});
