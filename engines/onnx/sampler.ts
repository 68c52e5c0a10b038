import type { Sampler } from "../engine.ts";
import { inspectModel } from "../models/inspect.ts";
import { requireOnnx } from "./runtime.ts";
import type { SamplerLimits } from "./sampling/limits.ts";
import type { SamplerService, SamplerSetup } from "./sampling/worker.ts";
import { EngineThread } from "./threads/engine-thread.ts";

const WORKER = new URL("./sampling/worker.ts", import.meta.url);

export async function openSampler(
  modelFolder: string,
  limits: Partial<SamplerLimits> = {},
): Promise<Sampler> {
  await requireOnnx();
  await inspectModel(modelFolder);
  const setup: SamplerSetup = { modelFolder, limits };
  const start = (): EngineThread<SamplerService> => new EngineThread("sampler", WORKER, setup);
  let thread = start();
  let isClosed = false;
  await thread.started();

  return {
    sample(request, weights, signal) {
      if (!thread.isAlive && !isClosed) thread = start();
      // Posting a view would copy the whole buffer behind it.
      const compact = { ...request, prompt: request.prompt.slice() };
      return thread.call("sample", { request: compact, weights }, signal);
    },
    close() {
      isClosed = true;
      return thread.close();
    },
  };
}
