import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needsInstall } from "../../../infra/node/install-if-needed.js";
import { useScratch } from "../../engines/fixtures.ts";

const scratch = useScratch();
const v1 = { version: "1.0.0" };

test.each([
  ["a fresh clone", { a: v1 }, null, true],
  ["an installed package, which has no lock file", null, null, false],
  ["a lock file that is only newer", { "": v1, a: v1 }, { a: v1 }, false],
  ["a new dependency", { a: v1, b: v1 }, { a: v1 }, true],
  ["a production install", { a: v1, b: { ...v1, dev: true } }, { a: v1 }, false],
  ["a new version", { a: { version: "2.0.0" } }, { a: v1 }, true],
  ["a package for another platform", { a: v1, b: { ...v1, optional: true } }, { a: v1 }, false],
])("whether to install, given %s", async (_, wanted, installed, expected) => {
  const root = scratch.path();
  await mkdir(join(root, "node_modules"), { recursive: true });
  const write = (path, packages) => writeFile(join(root, path), JSON.stringify({ packages }));
  if (installed) await write("node_modules/.package-lock.json", installed);
  if (wanted) await write("package-lock.json", wanted);

  expect(needsInstall(root, { withDev: false })).toBe(expected);
});
