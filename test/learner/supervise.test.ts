import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { Client } from "../../clients/typescript/client.ts";
import type { Engine } from "../../learner/engine.ts";
import { learn } from "../../learner/learn.ts";
import { type SuperviseOptions, supervise } from "../../learner/supervise.ts";
import { sleep } from "../../schemas/time.ts";
import { createFedRun, feedStep, useServer, useSharedEngine } from "./fixture.ts";

const server = useServer();
const engine = useSharedEngine();

function eventually(check: () => unknown): Promise<unknown> {
  return vi.waitFor(check, { timeout: 30_000, interval: 20 });
}

function hasLogged(lines: string[], text: string): Promise<unknown> {
  return eventually(() => expect(lines.join("\n")).toContain(text));
}

function hasSucceeded(client: Client, run: string): Promise<unknown> {
  return eventually(async () => expect((await client.runs.get(run)).status).toBe("succeeded"));
}

function startSupervisor(options: Partial<SuperviseOptions> = {}): {
  lines: string[];
  stop: () => Promise<void>;
} {
  const lines: string[] = [];
  const ending = new AbortController();
  const supervising = supervise({
    clients: async () => [server.client],
    engine,
    signal: ending.signal,
    log: (line) => lines.push(line),
    pollMs: 20,
    ...options,
  });
  const stop = (): Promise<void> => {
    ending.abort();
    return supervising;
  };
  onTestFinished(stop);
  return { lines, stop };
}

describe("a lease", () => {
  it("is renewed through a step that outlasts it", async () => {
    const { client } = server;
    const run = await createFedRun(client, { name: "slow", steps: 1 });
    let rival: unknown;
    const slow: Engine = {
      ...engine,
      openTrainer: async (options) => {
        const trainer = await engine.openTrainer(options);
        const step: typeof trainer.step = async (stepOptions) => {
          await sleep(2500);
          rival = await client.learning.lease(run, { learner: "rival" }).catch((error) => error);
          return trainer.step(stepOptions);
        };
        return { ...trainer, step };
      },
    };
    expect(await learn({ client, engine: slow, run, leaseSeconds: 2 })).toBe("finished");
    expect(rival).toMatchObject({ code: "lease_held" });
  });

  it("passes to a standby when its holder stops", async () => {
    const { client } = server;
    const run = await createFedRun(client, { name: "handed-over", steps: 1 }, 0);
    const holder = startSupervisor({ name: "holder", leaseSeconds: 3600 });
    await hasLogged(holder.lines, "from step 0");
    const standby = startSupervisor({ name: "standby" });
    await hasLogged(standby.lines, "standing by");

    await holder.stop();
    await feedStep(client, run, 0);
    await hasLogged(standby.lines, "handed-over: finished");
  });

  it("does not let a standby reopen a run that ended without a checkpoint", async () => {
    const { client } = server;
    const run = await createFedRun(client, { name: "ended", steps: 1 });
    const { lease } = await client.learning.lease(run, { learner: "outsider" });
    const standby = startSupervisor();
    await hasLogged(standby.lines, "standing by");

    const batch = await client.learning.batch(run, { lease }, 10);
    await client.learning.ack(batch?.id ?? "", { lease });
    await client.learning.lease(run, { learner: "outsider", lease, seconds: 0.1 });
    await hasLogged(standby.lines, "ended: finished");
    expect(await client.runs.get(run)).toMatchObject({ status: "succeeded", policy_version: 0 });
  });

  it("stays with the newer of two live namesakes", async () => {
    const { client } = server;
    const run = await createFedRun(client, { name: "namesakes", steps: 2 }, 0);
    const older = startSupervisor({ leaseSeconds: 3 });
    await hasLogged(older.lines, "from step 0");
    const newer = startSupervisor({ leaseSeconds: 3600 });
    await hasLogged(older.lines, "another learner took over");
    await hasLogged(older.lines, "standing by");

    for (const step of [0, 1]) await feedStep(client, run, step);
    await hasLogged(newer.lines, "finished");
    await hasLogged(older.lines, "finished");
    expect(newer.lines).toEqual(["namesakes: training (full) from step 0", "namesakes: finished"]);
  });
});

it("goes on with other runs while one fails, and leaves those it cannot train alone", async () => {
  const { client } = server;
  const cursedSeed = 13;
  await createFedRun(client, { name: "failing", steps: 1, seed: cursedSeed });
  await createFedRun(client, { name: "outside", steps: 1, policy: undefined });
  await createFedRun(client, { name: "outside-vllm", steps: 1, policy: "remote" });
  await createFedRun(client, { name: "healthy", steps: 1, seed: 1 });
  let isCursed = true;
  const openTrainer: Engine["openTrainer"] = async (options) => {
    if (isCursed && options.seed === cursedSeed) throw new Error("Out of memory.");
    return engine.openTrainer(options);
  };

  const { lines } = startSupervisor({ engine: { ...engine, openTrainer } });
  await hasSucceeded(client, "healthy");
  await hasLogged(lines, "failing: Out of memory. Trying again");
  isCursed = false;
  await hasSucceeded(client, "failing");
  expect(lines.join("\n")).not.toContain("outside");
});
