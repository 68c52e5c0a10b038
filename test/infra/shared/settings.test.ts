import { delimiter, resolve } from "node:path";
import { expect, test } from "vitest";
import { readSettings } from "../../../infra/node/settings.ts";
import { readDisklessSettings, Variables } from "../../../infra/shared/settings.ts";

test.each([
  [{ PORT: "eighty" }, /PORT: use a whole number/],
  [{ PORT: "70000" }, /PORT.*65535/],
  [{ ROLLYARD_CONCURRENCY: "1.5" }, /ROLLYARD_CONCURRENCY: use a whole number from 1/],
  [{ ROLLYARD_DRAIN_SECONDS: "30s" }, /ROLLYARD_DRAIN_SECONDS.*use a number/],
  [{ ROLLYARD_LOG_LEVEL: "loud" }, /ROLLYARD_LOG_LEVEL.*debug/],
  [{ ROLLYARD_ROLE: "learner" }, /ROLLYARD_ROLE.*worker/],
  [{ ROLLYARD_ROLE: "api" }, /Set DATABASE_URL/],
  [{ ROLLYARD_ALLOW_HOSTS: "a.test,http://b.test" }, /"http:\/\/b.test" is not a name/],
  [{ ROLLYARD_ALLOW_HOSTS: "10.0.0.0/33" }, /"10.0.0.0\/33" is not/],
  [{ S3_ENDPOINT: "http://s3.test" }, /Set S3_BUCKET/],
  [{ S3_BUCKET: "b", S3_ENDPOINT: "s3.test:9000" }, /S3_ENDPOINT.*http/],
  [{ S3_BUCKET: "b", AWS_ACCESS_KEY_ID: "id" }, /AWS_SECRET_ACCESS_KEY/],
])("refuses %j, naming the remedy", (env, message) => {
  expect(() => readSettings(env)).toThrow(message);
});

test.each([
  ["DATABASE_URL", "mysql://user:hunter2@db.test/main"],
  ["ROLLYARD_API_KEY", "hunter2 hunter2"],
])("does not repeat a refused %s, which may hold a secret", (name, value) => {
  expect(() => readSettings({ [name]: value })).toThrow(name);
  expect(() => readSettings({ [name]: value })).not.toThrow("hunter2");
});

test("takes an empty variable as one that is not set", () => {
  const names = [...Object.keys(Variables.shape), "ROLLYARD_DATA", "ROLLYARD_MODEL_ROOTS"];
  const empty = Object.fromEntries(names.map((name) => [name, ""]));

  expect(readSettings(empty)).toEqual(readSettings({}));
});

test("allows loopback and any model folder only while it listens on loopback", () => {
  const reachLoopback = (env) => () =>
    readSettings(env).allowList.assertReachable("h", "127.0.0.1");

  for (const HOST of [undefined, "localhost", "::1"]) {
    expect(reachLoopback({ HOST })).not.toThrow();
    expect(readSettings({ HOST }).modelRoots).toBeNull();
  }
  for (const HOST of ["0.0.0.0", "::", "rollyard.test"]) {
    expect(reachLoopback({ HOST })).toThrow("not a public address");
    expect(readSettings({ HOST }).modelRoots).toEqual([]);
  }
});

test("reads lists", () => {
  const settings = readSettings({
    ROLLYARD_SECRET_KEY: "new, old,",
    ROLLYARD_MODEL_ROOTS: ["a", "b"].join(delimiter),
  });

  expect(settings.secretKeys).toEqual(["new", "old"]);
  expect(settings.modelRoots).toEqual([resolve("a"), resolve("b")]);
});

test("names what a runtime without a disk lacks", () => {
  expect(() => readDisklessSettings({ DATABASE_URL: "postgres://db.test/main" })).toThrow(
    "Set ROLLYARD_API_KEY, S3_BUCKET.",
  );
});
