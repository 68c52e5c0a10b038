import { createHash, randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { collect } from "../../clients/typescript/client.ts";
import { sleep } from "../../schemas/time.ts";
import { useApi } from "../helpers/api.ts";
import { fedRollout } from "../helpers/feeds.ts";
import { expectInvalid, expectProblem, succeed } from "../helpers/problems.ts";
import { PATIENTLY, promptOf, TestRun } from "../helpers/runs.ts";

const api = useApi();

/** A fed run with `count` batches ready. */
async function runWithBatches(count: number, settings = {}) {
  const run = await TestRun.start(api, settings);
  await succeed(run.feed(...Array.from({ length: count }, (_, index) => fedRollout(`r${index}`))));
  return run;
}

const askLease = (run, body) => api.call("POST", `${run.path}/lease`, { body });

describe("a lease", () => {
  test("starts at step 0 with no checkpoint", async () => {
    const run = await TestRun.start(api);
    expect(await run.takeLease()).toEqual({ lease: run.lease, next_step: 0, checkpoint: null });
  });

  test("keeps other learners out while it lives, which is a minute by default", async () => {
    const run = await TestRun.start(api);
    await run.takeLease({ seconds: undefined });
    const refused = await askLease(run, { learner: "gpu-1" });

    expectProblem(refused, 409, "lease_held", "gpu-0");
    const secondsLeft = Number(refused.headers.get("retry-after"));
    expect(secondsLeft).toBeGreaterThan(30);
    expect(secondsLeft).toBeLessThanOrEqual(60);
    expect((await run.post("/batches")).status).toBe(204);
  });

  test("goes to exactly one of the learners that race for it", async () => {
    const run = await TestRun.start(api);
    await run.takeLease({ seconds: 0.1 });
    await sleep(150);
    const answers = await Promise.all(["a", "b", "c"].map((learner) => askLease(run, { learner })));

    expect(answers.map(({ status }) => status).sort()).toEqual([200, 409, 409]);
    expectProblem(await run.post("/batches"), 409, "lease_lost");
  });

  test("is taken over under the same name, which fences every call with the old one", async () => {
    const run = await runWithBatches(2);
    await run.train(1);
    const batch = await run.batch();
    const lease = run.lease;
    expect((await run.takeLease()).lease).not.toBe(lease);
    const before = [await run.get(), await run.list("/events")];

    for (const answer of [
      await run.post("/lease", { lease, learner: "gpu-0" }),
      await run.post("/batches", { lease }),
      await run.ack(batch, { lease }),
      await run.post("/versions", { lease, steps_done: 2, format: "external" }),
      await run.post("/checkpoints", { lease, steps_done: 1, uri: "zombie" }),
      await run.post("/rewind", { lease, steps_done: 0, batches: "resample" }),
    ]) {
      expectProblem(answer, 409, "lease_lost", /^lease: /);
    }
    expect([await run.get(), await run.list("/events")]).toEqual(before);
  });

  test("that is fenced ends a wait for a batch", async () => {
    const run = await TestRun.start(api);
    const waiting = run.post("/batches?wait=50");
    await sleep(50);
    await run.takeLease();
    expectProblem(await waiting, 409, "lease_lost");
  });

  test("is good for its own run only", async () => {
    const [run, other] = [await runWithBatches(1), await TestRun.start(api)];
    expectProblem(await other.ack(await run.batch()), 409, "lease_lost");
  });

  test("is renewed by naming it, and by any call that carries it", async () => {
    const run = await TestRun.start(api);
    const { lease } = run;
    expect((await run.takeLease({ lease, seconds: 2 })).lease).toBe(lease);
    const waitingOn = async () => (await run.get()).waiting_on;
    await succeed(run.feed(fedRollout("a")));
    await expect.poll(waitingOn, PATIENTLY).toMatch(/no learner/i);

    await succeed(run.post("/batches"));
    expectProblem(await askLease(run, { learner: "gpu-1" }), 409, "lease_held");
  });
});

describe("a batch", () => {
  test("is served unchanged until it is acknowledged, and by its step after that", async () => {
    const run = await runWithBatches(2);
    const batch = await run.batch();
    expect(await run.batch()).toEqual(batch);

    await succeed(run.ack(batch, { metrics: { loss: 0.25 } }));
    await succeed(run.ack(batch));
    expect((await run.batch()).step).toBe(1);
    expect(await run.batch(0)).toEqual(batch);
    expect((await run.takeLease()).next_step).toBe(1);
    expect(await run.list("/metrics")).toMatchObject([
      { step: 0, learner: { loss: 0.25 } },
      { step: 1, acknowledged_at: null },
    ]);
  });

  test("that is acknowledged early does not skip the one before it", async () => {
    const run = await runWithBatches(3);
    await succeed(run.ack(await run.batch(1)));
    const first = await run.batch();
    expect(first.step).toBe(0);
    await succeed(run.ack(first));
    expect((await run.batch()).step).toBe(2);
  });

  test("is 410 after the last step, and so is a feed", async () => {
    const run = await runWithBatches(2, { steps: 1 });
    expectProblem(await run.post("/batches", { step: 1 }), 410, "run_over");
    const [batch] = await run.train(1);

    await succeed(run.ack(batch));
    expectProblem(await run.post("/batches"), 410, "run_over");
    expectProblem(await run.feed(fedRollout("late")), 410, "run_over");
    await succeed(run.post("/checkpoints", { steps_done: 1, uri: "final" }));
  });

  test("has fed tokens marked with the version of their step", async () => {
    const run = await runWithBatches(1);
    await run.train(1);
    await succeed(
      run.feed(fedRollout("old", [1], { step: 0 }), fedRollout("new", [1], { step: 1 })),
    );
    expect((await run.batch(1)).sequences[0].policy_versions).toEqual([-1, 0, 0]);
    expect((await run.batch(2)).sequences[0].policy_versions).toEqual([-1, 1, 1]);
  });
});

test("a checkpoint's uri is only a note, and the latest comes with the lease", async () => {
  const run = await runWithBatches(2);
  const latest = { steps_done: 2, uri: "my notes: ../$(step) 2" };
  await succeed(run.post("/checkpoints", latest));
  await succeed(run.post("/checkpoints", { steps_done: 1, uri: "earlier" }));
  expect((await run.takeLease()).checkpoint).toEqual(latest);
});

test.each([
  ["/versions", { steps_done: 3, format: "external" }, /steps_done: .*2 batches/],
  ["/versions", { steps_done: 0, format: "external" }, /steps_done: .*Rewind/],
  ["/versions", { steps_done: 1, format: "lora" }, "uri: required"],
  ["/versions", { steps_done: 1, format: "gguf", uri: "x" }, /format: .*lora/],
  ["/checkpoints", { steps_done: 3, uri: "x" }, "steps_done"],
  ["/rewind", { steps_done: 3, batches: "replay" }, "steps_done"],
  ["/rewind", { steps_done: 0 }, /batches: .*replay/],
])("%s refuses %j and changes nothing", async (path, fields, detail) => {
  const run = await runWithBatches(2);
  await run.train(1);
  const before = [await run.get(), await run.list("/events")];

  expectInvalid(await run.post(path, fields), detail);
  expect([await run.get(), await run.list("/events")]).toEqual(before);
});

describe("a rewind", () => {
  const promptsOf = (batches) => batches.flatMap(({ sequences }) => sequences.map(promptOf));

  /** Twelve tasks in six steps. The learner dies after four steps, with a checkpoint at two. */
  async function crashAndRewind(batches: string, settings = {}) {
    const shape = { rollouts_per_batch: 2, n: 1, steps: 6, ...settings };
    const run = await TestRun.sampling(api, 12, shape);
    const kept = await run.train(2);
    await succeed(run.post("/checkpoints", { steps_done: 2, uri: "two" }));
    const lost = await run.train(2);

    const checkpoint = { steps_done: 2, uri: "two" };
    expect(await run.takeLease()).toMatchObject({ next_step: 4, checkpoint });
    const reply = await succeed(run.post("/rewind", { steps_done: 2, batches }));
    expect(reply).toMatchObject({ next_step: 2, policy_version: 2, abandoned_versions: [3, 4] });
    return { run, kept, lost };
  }

  test("with replay serves the same batches again, and skips no task", async () => {
    const { run, kept, lost } = await crashAndRewind("replay");
    const again = await run.train(4);

    const contentOf = ({ id, sequences }) => ({ id, sequences });
    expect(again.slice(0, 2).map(contentOf)).toEqual(lost.map(contentOf));
    expect(new Set(promptsOf([...kept, ...again])).size).toBe(12);
    expect((await run.get()).status).toBe("succeeded");
  });

  test("with resample draws the lost tasks afresh, from live weights only", async () => {
    const { run, kept, lost } = await crashAndRewind("resample");
    expectProblem(await run.ack(lost[0]), 409, "batch_abandoned");
    const again = await run.train(4);

    const sequences = again.flatMap((batch) => batch.sequences);
    const lostIds = lost.flatMap((batch) => batch.sequences.map(({ rollout_id }) => rollout_id));
    expect(sequences.filter(({ rollout_id }) => lostIds.includes(rollout_id))).toEqual([]);
    const versions = sequences.map(({ policy_versions }) => policy_versions.at(-1));
    expect(versions.filter((version) => version === 3 || version === 4)).toEqual([]);
    expect(new Set(promptsOf([...kept, ...again])).size).toBe(12);
    expect((await run.list("/metrics")).map(({ step }) => step)).toEqual([0, 1, 2, 3, 4, 5]);
    expect((await run.get()).counts.rollouts.batched).toBe(12);
  });

  test("abandons the later versions for good, and never reuses their numbers", async () => {
    const { run } = await crashAndRewind("replay", { max_staleness: 0 });
    const request = { policy: run.name, task: { prompt: "a" } };

    expect((await api.client.rollouts.complete(request)).policy_version).toBe(2);
    const body = { ...request, policy_version: 4 };
    expectProblem(await api.call("POST", "/v1/rollouts", { body }), 400, "version_abandoned");
    expect((await run.publish(3)).version).toBe(5);
    const versions = await collect(api.client.policies.versions(run.name));
    expect(versions.map(({ abandoned }) => abandoned)).toEqual([false, false, true, true, false]);
  });

  test("can be repeated", async () => {
    const { run, kept } = await crashAndRewind("resample");
    await run.batch();
    await succeed(run.post("/rewind", { steps_done: 2, batches: "resample" }));
    expect(new Set(promptsOf([...kept, ...(await run.train(4))])).size).toBe(12);
  });

  test("reopens a run that was over, and forgets later checkpoints", async () => {
    const run = await runWithBatches(2, { steps: 2 });
    const [first] = await run.train(2);
    await succeed(run.post("/checkpoints", { steps_done: 2, uri: "two" }));
    await succeed(run.post("/rewind", { steps_done: 0, batches: "replay" }));

    expect(await run.get()).toMatchObject({ status: "running", step: 0, policy_version: 0 });
    expect(await run.takeLease()).toMatchObject({ next_step: 0, checkpoint: null });
    expect(await run.batch()).toEqual(first);
  });

  test("moves on to a checkpoint whose batch was trained but never acknowledged", async () => {
    const run = await runWithBatches(2);
    await succeed(run.post("/checkpoints", { steps_done: 1, uri: "one" }));
    await succeed(run.post("/rewind", { steps_done: 1, batches: "replay" }));
    expect((await run.batch()).step).toBe(1);
  });
});

test("files come back byte for byte, from the folder that gathers them", async () => {
  const run = await TestRun.start(api);
  const contents = [randomBytes(300_000), Buffer.alloc(0)];
  const stored = await Promise.all(
    contents.map((bytes) => api.client.files.upload(run.name, bytes)),
  );
  const files = stored.map(({ id }, index) => ({ id, name: `part-${index}.bin` }));
  const { uri } = await api.client.files.createFolder(run.name, { files });

  const folder = await api.client.files.folder(uri.split("/").at(-1));
  for (const [index, bytes] of contents.entries()) {
    const sha256 = createHash("sha256").update(bytes).digest("hex");
    expect(folder.files[index]).toEqual({ ...files[index], bytes: bytes.length, sha256 });
    const read = await api.client.files.download(files[index].id, (reply) => reply.arrayBuffer());
    expect(bytes.equals(new Uint8Array(read))).toBe(true);
  }
  const body = { files: [{ ...files[0], name: "../outside" }] };
  expectInvalid(await api.call("POST", `${run.path}/folders`, { body }), "files[0].name");
});
