import { workerData } from "node:worker_threads";
import type { Completion, GenerationRequest } from "../../../schemas/generation.ts";
import type { WeightsFolder } from "../../engine.ts";
import { readArchitecture } from "../../models/architecture.ts";
import { readModel } from "../../models/model-folder.ts";
import { Compiler } from "../graph/program.ts";
import { threadsFor } from "../threads/count.ts";
import { serve } from "../threads/serve.ts";
import { Decoder } from "./decoder.ts";
import { compileDraw } from "./draw.ts";
import { Job } from "./job.ts";
import { defaultLimits, type SamplerLimits } from "./limits.ts";
import { Scheduler } from "./scheduler.ts";
import { Versions } from "./versions.ts";

export interface SamplerSetup {
  modelFolder: string;
  limits: Partial<SamplerLimits>;
}

const setup: SamplerSetup = workerData.options;
const architecture = await readArchitecture(setup.modelFolder);
const limits = { ...defaultLimits(architecture), ...setup.limits };
const compiler = new Compiler(threadsFor(architecture));
const base = await readModel(setup.modelFolder, architecture);
const scheduler = new Scheduler({
  architecture,
  limits,
  versions: new Versions(architecture, base, limits.versions),
  decoder: new Decoder(architecture, compiler),
  draw: await compileDraw(architecture, compiler),
});

const service = {
  async sample(
    call: { request: GenerationRequest; weights: WeightsFolder | null },
    signal: AbortSignal,
  ): Promise<Completion[]> {
    const job = new Job(call.request, call.weights, architecture);
    signal.addEventListener("abort", () => job.fail(signal.reason));
    scheduler.submit(job);
    return job.completions;
  },
};
export type SamplerService = typeof service;

serve(service, async () => {
  await scheduler.idle();
  await compiler.release();
});
