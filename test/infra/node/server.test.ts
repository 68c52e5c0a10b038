import { existsSync } from "node:fs";
import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startServer } from "../../../infra/node/server.ts";
import { readSettings } from "../../../infra/node/settings.ts";
import { useScratch } from "../../engines/fixtures.ts";
import { writeTinyModel } from "../../engines/tiny-model.ts";
import { callApi } from "../../helpers/api.ts";
import { startInferenceServer } from "../../helpers/inference-server.ts";
import { expectProblem } from "../../helpers/problems.ts";
import { startTestServer, type TestServer } from "../../helpers/server.ts";
import { freePort } from "../../helpers/services-process.ts";
import { createStore, givenServers, type TestStore } from "../../helpers/store.ts";

const scratch = useScratch();

async function freshStore() {
  const store = await createStore();
  onTestFinished(store.remove);
  return store;
}

async function inferenceServer() {
  const inference = await startInferenceServer();
  onTestFinished(inference.close);
  return inference;
}

test("names a port that is in use, before it writes anything", async () => {
  const PORT = new URL((await inferenceServer()).url).port;
  const ROLLYARD_DATA = scratch.path();

  await expect(startServer(readSettings({ PORT, ROLLYARD_DATA }))).rejects.toThrow(
    `Port ${PORT} on 127.0.0.1 is in use. Stop what uses it, or set PORT to another.`,
  );
  expect(existsSync(ROLLYARD_DATA)).toBe(false);
});

test("names a database that cannot be reached, and frees its port", async () => {
  const settings = readSettings({
    PORT: String(await freePort()),
    ROLLYARD_DATA: scratch.path(),
    DATABASE_URL: `postgres://user:hunter2@127.0.0.1:${await freePort()}/main`,
  });

  for (const _ of ["first", "again on the same port"]) {
    const { message } = await startServer(settings).catch((error) => error);
    expect(message).toMatch(/Postgres cannot be reached \(.*ECONNREFUSED.*Check DATABASE_URL/);
    expect(message).not.toContain("hunter2");
  }
});

test("opens a secret under a replaced key for as long as the old one is listed", async () => {
  const store = await freshStore();
  const inference = await inferenceServer();
  inference.options.apiKey = "sealed";
  const rolloutUnder = async (ROLLYARD_SECRET_KEY: string, put = false) => {
    const server = await startTestServer({ store, env: { ROLLYARD_SECRET_KEY } });
    try {
      const policy = { ...inference.policy, api_key: "sealed" };
      if (put) await callApi(server, "PUT", "/v1/policies/keyed", { body: policy });
      const body = { policy: "keyed", task: { prompt: "21" } };
      return (await callApi(server, "POST", "/v1/rollouts?wait=30", { body })).body;
    } finally {
      await server.close();
    }
  };

  expect((await rolloutUnder("old", true)).status).toBe("succeeded");
  expect((await rolloutUnder("new")).error).toContain("ROLLYARD_SECRET_KEY");
  expect((await rolloutUnder("new,old", true)).status).toBe("succeeded");
  // Putting the definition again has sealed it with the new key.
  expect((await rolloutUnder("new")).status).toBe("succeeded");
});

describe("with ROLLYARD_MODEL_ROOTS", () => {
  let store: TestStore;
  let server: TestServer;
  let parent: string;
  const put = (model: string) =>
    callApi(server, "PUT", "/v1/policies/local", { body: { kind: "onnx", model } });

  beforeAll(async () => {
    store = await createStore();
    parent = store.env.ROLLYARD_DATA;
    await mkdir(join(parent, "root"));
    await writeTinyModel(join(parent, "root", "inside"));
    await writeTinyModel(join(parent, "root-beside"));
    await symlink(join(parent, "root-beside"), join(parent, "root", "link"));
    server = await startTestServer({ store, env: { ROLLYARD_MODEL_ROOTS: join(parent, "root") } });
  });
  afterAll(() => server.close().then(store.remove));

  test("takes a folder under a root", async () => {
    expect((await put(join(parent, "root", "inside"))).body).toMatchObject({ name: "local" });
  });

  test.each(["root-beside", "root/../root-beside", "root/link", "root/none/../link", "missing"])(
    "refuses %s alike, whether or not it exists",
    async (path) => {
      const answer = await put(`${parent}/${path}`);
      expectProblem(answer, 400, "model_error", "may not read", "ROLLYARD_MODEL_ROOTS");
    },
  );
});

test.runIf(givenServers().DATABASE_URL)("splits the API from the work by role", async () => {
  const store = await freshStore();
  const inference = await inferenceServer();
  const api = await startTestServer({ store, env: { ROLLYARD_ROLE: "api" } });
  onTestFinished(api.close);
  await callApi(api, "PUT", "/v1/policies/remote", { body: inference.policy });
  const body = { policy: "remote", task: { prompt: "21" } };
  const { body: rollout } = await callApi(api, "POST", "/v1/rollouts?wait=1", { body });
  expect(rollout.status).toBe("queued");

  const worker = await startTestServer({ store, env: { ROLLYARD_ROLE: "worker" } });
  onTestFinished(worker.close);
  const path = `/v1/rollouts/${rollout.id}?wait=30`;
  expect((await callApi(api, "GET", path)).body.status).toBe("succeeded");
  expectProblem(await callApi(worker, "GET", path), 404, "worker_only", "ROLLYARD_ROLE");
  expect((await callApi(worker, "GET", "/health?probe=readiness")).status).toBe(200);
});
