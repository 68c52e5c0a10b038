import { expect, test } from "vitest";
import { collect } from "../../clients/typescript/client.ts";
import { RUNTIME, useApi } from "../helpers/api.ts";
import { tryExample } from "../helpers/example-webhook.ts";

const api = useApi();
const command = [process.execPath, "--import", "tsx", "examples/webhook.ts"];

test.runIf(RUNTIME === "node").each([
  ["at once", "", 200],
  ["later", "1", 202],
])("the TypeScript example verifies signatures and scores %s", async (_, ANSWER_LATER, status) => {
  const { signed, rotating, wrong } = await tryExample(api.client, command, { ANSWER_LATER });

  expect([signed, rotating]).toMatchObject(
    Array(2).fill({ score: 1, scorer_version: "example-1" }),
  );
  expect(wrong).toMatchObject({ score: null, error: expect.stringContaining("401") });
  expect((await collect(api.client.deliveries.list())).at(-2).attempts).toMatchObject([{ status }]);
});
