// workerd does not enforce Cloudflare's 128 MB, so the isolate is watched while bodies pass through.
import { createHash } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { createDeployment } from "../helpers/deployment.ts";
import { AS_SAFETENSORS, safetensorsFeed } from "../helpers/feeds.ts";
import { succeed } from "../helpers/problems.ts";
import { TestRun } from "../helpers/runs.ts";
import { freePort } from "../helpers/services-process.ts";
import { inspectIsolate } from "./isolate-memory.ts";

const MIB = 2 ** 20;
const BODY_MIB = 136;
const ISOLATE_LIMIT_MIB = 128e6 / MIB;

function repeated(mebibyte: Uint8Array): ReadableStream<Uint8Array> {
  return ReadableStream.from(Array.from({ length: BODY_MIB }, () => mebibyte));
}

async function digest(body: ReadableStream<Uint8Array>) {
  const hash = createHash("sha256");
  let bytes = 0;
  for await (const piece of body) {
    hash.update(piece);
    bytes += piece.length;
  }
  return { bytes, sha256: hash.digest("hex") };
}

/** 26 rollouts of one trajectory with 262,144 tokens: 58 MiB, near the limit of a feed. */
function largeFeed() {
  const [count, length] = [26, 262_144];
  const rollouts = Array.from({ length: count }, () => ({ trajectories: [{ reward: 1 }] }));
  return safetensorsFeed(rollouts, {
    offsets: Int32Array.from({ length: count + 1 }, (_, index) => index * length),
    tokens: new Int32Array(count * length).fill(7),
    loss_mask: new Uint8Array(count * length).map((_, index) => Number(index % length > 0)),
    logprobs: new Float32Array(count * length).fill(-0.5),
  });
}

test("bodies larger than an isolate's memory pass through it", { timeout: 400_000 }, async () => {
  const port = await freePort();
  const api = await (await createDeployment()).start("workerd", { TEST_INSPECTOR_PORT: `${port}` });
  const isolate = await inspectIsolate(port);
  onTestFinished(isolate.close);
  const run = await TestRun.start(api, { rollouts_per_batch: 52 });
  const download = async (path: string, accept = "*/*") => {
    const headers = { authorization: `Bearer ${api.apiKey}`, accept };
    return digest((await fetch(api.url + path, { headers })).body);
  };

  const line = `${JSON.stringify({ prompt: "x".repeat(16_370) })}\n`;
  const lines = new TextEncoder().encode(line.repeat(MIB / line.length));
  const sent = await digest(repeated(lines));
  let file: { id: string };
  const steps = {
    async "dataset upload"() {
      const dataset = await succeed(api.call("PUT", "/v1/datasets/big", { body: repeated(lines) }));
      expect(dataset.tasks).toBe(64 * BODY_MIB);
    },
    async "file upload"() {
      file = await succeed(api.call("POST", `${run.path}/files`, { body: repeated(lines) }));
      expect(file).toMatchObject(sent);
    },
    async "file download"() {
      expect(await download(`/v1/files/${file.id}`)).toEqual(sent);
    },
    async feed() {
      const feed = { body: largeFeed(), headers: AS_SAFETENSORS };
      for (const _ of [1, 2]) await succeed(api.call("POST", `${run.path}/rollouts`, feed));
    },
    async "batch data"() {
      const { id } = await succeed(run.post("/batches"));
      const { bytes } = await download(`/v1/batches/${id}/data`, "application/x-safetensors");
      expect(bytes).toBeGreaterThan(BODY_MIB * MIB);
    },
  };

  for (const [name, step] of Object.entries(steps)) {
    const peakMib = await isolate.peakMibDuring(step);
    console.log(`${name}: at most ${peakMib.toFixed(0)} MiB`);
    expect(peakMib, name).toBeGreaterThan(0);
    expect.soft(peakMib, name).toBeLessThan(ISOLATE_LIMIT_MIB);
  }
});
