import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { removeAbandonedScratch, withScratchFolder } from "../../learner/scratch.ts";

const MODULE = new URL("../../learner/scratch.ts", import.meta.url);

it("removes the folder also when its user throws", async () => {
  let lent = "";
  const failing = withScratchFolder(async (folder) => {
    lent = folder;
    await removeAbandonedScratch();
    throw new Error(existsSync(folder) ? "kept while in use" : "removed too early");
  });
  await expect(failing).rejects.toThrow("kept while in use");
  expect(existsSync(lent)).toBe(false);
});

it("removes another process's folder once that process is killed, and not before", async () => {
  const program = `
    const { withScratchFolder } = await import(${JSON.stringify(MODULE)});
    await withScratchFolder((folder) => new Promise(() => {
      process.stdout.write(folder);
      process.stdin.resume();
    }));`;
  const child = spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", program]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const folder = String(await once(child.stdout, "data"));

  await removeAbandonedScratch();
  expect(existsSync(folder)).toBe(true);

  child.kill("SIGKILL");
  await once(child, "exit");
  await removeAbandonedScratch();
  expect(existsSync(folder)).toBe(false);
});
