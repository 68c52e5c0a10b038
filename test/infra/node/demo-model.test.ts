import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readTextFiles } from "../../../engines/models/text-files.ts";
import { openSampler } from "../../../engines/onnx/sampler.ts";
import { digitSortingTasks } from "../../../functions/builtins/digit-sorting.ts";
import { createChatFormat } from "../../../functions/policies/chat-format.ts";
import { ensureDemoModel } from "../../../infra/node/demo-model.ts";
import { closedAfterTest, useScratch } from "../../engines/fixtures.ts";
import { requestOf } from "../../engines/helpers.ts";

const scratch = useScratch();

test("two callers at once leave one model, which sorts about a quarter of new prompts", async () => {
  const parent = scratch.path();
  const folder = join(parent, "demo");
  await Promise.all([ensureDemoModel(folder), ensureDemoModel(folder)]);
  expect(await readdir(parent)).toEqual(["demo"]);
  const { mtimeMs } = await stat(parent);
  await ensureDemoModel(folder);
  expect(await stat(parent)).toMatchObject({ mtimeMs });

  const format = createChatFormat(await readTextFiles(folder));
  const sampler = await closedAfterTest(openSampler(folder));
  const outcomes = await Promise.all(
    digitSortingTasks("held-out", 480).map(async ({ prompt: content, answer }, seed) => {
      const prompt = format.encodePrompt([{ role: "user", content }]);
      const request = requestOf({
        prompt,
        seeds: [seed],
        maxTokens: 12,
        stopTokens: format.stopTokens,
      });
      const [completion] = await sampler.sample(request, null);
      return format.decode(completion?.tokens ?? []) === answer;
    }),
  );
  const accuracy = outcomes.filter(Boolean).length / outcomes.length;
  expect(accuracy).toBeGreaterThan(0.17);
  expect(accuracy).toBeLessThan(0.35);
});
