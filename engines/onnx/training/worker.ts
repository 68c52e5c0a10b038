import { workerData } from "node:worker_threads";
import type { ForwardSequence, StepOptions, TrainerOptions } from "../../engine.ts";
import { readArchitecture } from "../../models/architecture.ts";
import { Compiler } from "../graph/program.ts";
import { threadsFor } from "../threads/count.ts";
import { serve } from "../threads/serve.ts";
import { Pass, type TrainerLimits } from "./backpropagation.ts";
import { checkDerivatives, checkSequence, checkStep } from "./checks.ts";
import { Stages } from "./stages.ts";
import { initialState, loadState, saveState } from "./state.ts";

export interface TrainerSetup {
  options: TrainerOptions;
  limits: TrainerLimits;
}

const { options, limits }: TrainerSetup = workerData.options;
const architecture = await readArchitecture(options.modelFolder);
const compiler = new Compiler(threadsFor(architecture));
const stages = new Stages(architecture, compiler);
let state = await initialState(architecture, options);
/** The last forward, for as long as the weights that it ran under are current. */
let lastPass: Pass | null = null;
let lastCall: Promise<unknown> = Promise.resolve();

/** Calls take effect in the order in which they were made, also when nobody awaits between them. */
function inTurn<Argument, Result>(
  method: (argument: Argument) => Promise<Result>,
): (argument: Argument) => Promise<Result> {
  return (argument) => {
    const result = lastCall.then(() => method(argument));
    lastCall = result.catch(() => {});
    return result;
  };
}

const service = {
  forward: inTurn(async (sequences: ForwardSequence[]) => {
    lastPass = null;
    for (const sequence of sequences) checkSequence(sequence, architecture);
    const { weights, optimizer } = state;
    const parts = { architecture, limits, stages, weights, gradient: optimizer.gradient };
    const pass = new Pass(parts, sequences);
    await pass.forward();
    lastPass = pass;
    return pass.results;
  }),
  backward: inTurn(async (derivatives: Float32Array[]) => {
    const pass = lastPass;
    if (!pass) throw new Error("backward must follow a forward, with no step or load between.");
    checkDerivatives(derivatives, pass.results);
    lastPass = null;
    await pass.backward(derivatives);
  }),
  step: inTurn(async (stepOptions: StepOptions) => {
    checkStep(stepOptions);
    lastPass = null;
    return state.optimizer.step(stepOptions);
  }),
  save: inTurn(({ folder, optimizer }: { folder: string; optimizer: boolean }) =>
    saveState(state, options, { folder, withOptimizer: optimizer }),
  ),
  load: inTurn(async (folder: string) => {
    lastPass = null;
    state = await loadState(state, folder);
  }),
};
export type TrainerService = typeof service;

serve(service, () => compiler.release());
