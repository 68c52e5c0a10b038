import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Worker } from "node:worker_threads";
import { expect, test } from "vitest";
import { explainLoadFailure, onnxUnavailableReason } from "../../../engines/onnx/runtime.ts";
import { openSampler } from "../../../engines/onnx/sampler.ts";
import { ModelError } from "../../../schemas/generation.ts";
import { closedAfterTest, editSafetensors, useScratch } from "../fixtures.ts";
import { requestOf } from "../helpers.ts";

const scratch = useScratch();

test("a dead worker rejects its calls, and the next call starts another", async () => {
  const model = await scratch.model();
  const started = new Promise<Worker>((resolve) => process.once("worker", resolve));
  const sampler = await closedAfterTest(openSampler(model));
  const expected = await sampler.sample(requestOf(), null);

  const terminated = (await started).terminate();
  await expect(sampler.sample(requestOf(), null)).rejects.toThrow("The sampler stopped");
  await terminated;
  expect(await sampler.sample(requestOf(), null)).toEqual(expected);
});

test("a fault that shows only while loading is a ModelError", async () => {
  const model = await scratch.model();
  await editSafetensors(join(model, "model.safetensors"), ({ tensors }) => {
    tensors.set("lm_head.weight", {
      dtype: "F32",
      shape: [259, 16],
      data: new Float32Array(259 * 16),
    });
  });
  const opening = openSampler(model);
  await expect(opening).rejects.toThrow(ModelError);
  await expect(opening).rejects.toThrow("Set tie_word_embeddings to false");
});

test("workers keep a process alive while they work and not once they are idle", async () => {
  const script = `
    const { openSampler } = await import("./engines/onnx/sampler.ts");
    const { requestOf } = await import("./test/engines/helpers.ts");
    const sampler = await openSampler(process.argv[1]);
    console.log(String((await sampler.sample(requestOf(), null)).length));`;
  const flags = ["--import", "tsx", "--input-type", "module", "--eval", script];
  const { stdout } = await promisify(execFile)(process.execPath, [...flags, await scratch.model()]);
  expect(stdout).toBe("3\n");
});

test("loading ONNX Runtime switches its telemetry off", async () => {
  process.env.ORT_DISABLE_TELEMETRY = "";
  expect(await onnxUnavailableReason()).toBeNull();
  expect(process.env.ORT_DISABLE_TELEMETRY).toBe("1");
});

test("a missing runtime is explained with a remedy", () => {
  const error = new Error("Cannot find package 'onnxruntime-node'");
  expect(explainLoadFailure(error, "linux-x64")).toMatch(/Cannot find package.*npm install/);
  expect(explainLoadFailure(error, "darwin-x64")).toMatch(/Intel Macs.*Linux container/);
});
