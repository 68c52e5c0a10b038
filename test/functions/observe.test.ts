import { afterAll, beforeAll, expect, test } from "vitest";
import { createApp } from "../../functions/app.ts";
import { formatFamilies, Metrics } from "../../functions/metrics.ts";
import type { Platform } from "../../functions/platform.ts";
import { startTestServer, type TestServer } from "../helpers/server.ts";

const app = createApp();
let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
});
afterAll(() => server?.close());

function call(path: string, broken: Partial<Platform> = {}, init: RequestInit = {}) {
  const headers = { authorization: `Bearer ${server.apiKey}` };
  return app.request(path, { ...init, headers }, { platform: { ...server.platform, ...broken } });
}

function failingDatabase(error: Error): Partial<Platform> {
  const fail = () => {
    throw error;
  };
  return { db: new Proxy(server.platform.db, { get: () => fail }) };
}

function lineOf(response: Response) {
  return server.logs.find(
    ({ fields }) => fields?.request_id === response.headers.get("x-request-id"),
  );
}

test("a failure's cause is in the log under the reply's id, and not in the reply", async () => {
  const response = await call("/v1/runs", failingDatabase(new Error("The disk is full.")));

  expect(response.status).toBe(500);
  expect(await response.text()).not.toContain("disk");
  expect(lineOf(response)).toMatchObject({
    level: "error",
    fields: { path: "/v1/runs", project_id: "default", status: 500, cause: "The disk is full." },
  });
});

test("a refusal is logged by its code, without what the request held", async () => {
  const response = await call("/v1/rewards/r", {}, { method: "PUT", body: "whsec_mine" });

  expect(lineOf(response)).toMatchObject({ level: "info", fields: { code: "invalid_request" } });
  expect(JSON.stringify(server.logs)).not.toMatch(new RegExp(`whsec_mine|${server.apiKey}`));
});

test.each(["ECONNREFUSED", "CONNECTION_CLOSED", "57P03"])("%s is a 503 to retry", async (code) => {
  const response = await call("/v1/runs", failingDatabase(Object.assign(new Error(), { code })));

  expect([response.status, response.headers.get("retry-after")]).toEqual([503, "1"]);
});

test("an instance is alive but not ready without a store, or once it stops", async () => {
  const blobs = { ...server.platform.blobs, read: () => Promise.reject(new Error("host s3-7")) };
  for (const broken of [
    failingDatabase(new Error()),
    { blobs },
    { stopping: AbortSignal.abort() },
  ]) {
    const readiness = await call("/health?probe=readiness", broken);

    expect(readiness.status).toBe(503);
    expect(await readiness.text()).not.toContain("s3-7");
    expect((await call("/health", broken)).status).toBe(200);
  }
});

test("histograms are cumulative, and a label's text stays text", () => {
  const metrics = new Metrics();
  for (const seconds of [0.01, 3, 9999]) metrics.attempts.observe({ ending: 'a"\n\\' }, seconds);

  const lines = formatFamilies(metrics.families()).split("\n");

  const bucket = (le: string) => `rollyard_attempt_seconds_bucket{ending="a\\"\\n\\\\",le="${le}"}`;
  expect(lines).toEqual(
    expect.arrayContaining([`${bucket("0.005")} 0`, `${bucket("10")} 2`, `${bucket("+Inf")} 3`]),
  );
});
