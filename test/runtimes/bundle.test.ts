import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";

test("the Worker's bundle is under 3 MiB gzipped", async () => {
  const folder = process.env.TEST_WORKER_FOLDER;
  const modules = (await readdir(folder)).filter((name) => /\.(js|wasm|bin|txt|html)$/.test(name));
  const contents = await Promise.all(modules.map((name) => readFile(join(folder, name))));

  expect(modules).toContain("worker.js");
  expect(gzipSync(Buffer.concat(contents)).length).toBeLessThan(3 * 2 ** 20);
});
