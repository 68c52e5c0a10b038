import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { lockFolder } from "../../../infra/node/folder-lock.ts";
import { useScratch } from "../../engines/fixtures.ts";
import { ROOT } from "../../helpers/runtime.ts";
import { Service } from "../../helpers/services-process.ts";

const scratch = useScratch();

const IN_USE = /Another Rollyard process is using .* set ROLLYARD_DATA/;

async function lockInAnotherProcess(folder: string) {
  const script = `
    import { lockFolder } from "./infra/node/folder-lock.ts";
    await lockFolder(process.argv[1]);
    console.log("locked");
    setInterval(() => {}, 1000);`;
  const holder = new Service({
    name: "The holder",
    command: process.execPath,
    args: ["--import=tsx", "--input-type=module", "--eval", script, folder],
    cwd: ROOT,
    isReady: async () => holder.output.includes("locked"),
  });
  onTestFinished(() => holder.kill());
  await holder.start();
  return holder;
}

test("refuses a folder while its holder lives, even frozen, and not after kill -9", async () => {
  const folder = scratch.path();
  const holder = await lockInAnotherProcess(folder);
  await expect(lockFolder(folder)).rejects.toThrow(IN_USE);
  holder.freeze();
  await expect(lockFolder(folder)).rejects.toThrow(IN_USE);

  await holder.kill();
  const unlock = await lockFolder(folder);
  await unlock();
  expect(await readdir(join(folder, "locks"))).toEqual([]);
});

test("never gives a folder to two that ask together", async () => {
  const folder = scratch.path();
  for (let round = 0; round < 30; round++) {
    const results = await Promise.allSettled([1, 2, 3].map(() => lockFolder(folder)));
    const holders = results.filter(({ status }) => status === "fulfilled");
    expect(holders.length).toBeLessThanOrEqual(1);
    for (const { reason } of results) if (reason) expect(reason.message).toMatch(IN_USE);
    for (const { value: unlock } of holders) await unlock();
  }
  await (await lockFolder(folder))();
});

test("locks a folder whose path is too long for a socket", async () => {
  const folder = join(scratch.path(), "long".repeat(50));
  onTestFinished(await lockFolder(folder));

  await expect(lockFolder(folder)).rejects.toThrow(IN_USE);
});
