// Compares the embedded engine with transformers and PEFT, and its sampler with its trainer.
// Each figure is the largest absolute difference between two sets of log-probabilities, apart from
// finiteDifferences, which is the gradient's largest relative error.

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ForwardSequence, Sampler, WeightsFolder } from "../../engines/engine.ts";
import { resolveModel } from "../../engines/models/resolve.ts";
import { readTextFiles } from "../../engines/models/text-files.ts";
import { openSampler } from "../../engines/onnx/sampler.ts";
import { openTrainer } from "../../engines/onnx/trainer.ts";
import { type ChatMessage, createChatFormat } from "../../functions/policies/chat-format.ts";
import { ensureDemoModel } from "../../infra/node/demo-model.ts";
import {
  imitate,
  largestDifference,
  logprobsOf,
  requestOf,
  sequencesOf,
} from "../engines/helpers.ts";
import { finiteDifferenceError } from "./parity-gradients.ts";
import { createTinyModels, type Subject } from "./parity-models.ts";
import { runReference } from "./parity-reference.ts";

const REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const LIMITS = { samplerVsTrainer: 1e-4, vsTransformers: 1e-3, finiteDifferences: 1e-2 };
const STEP = { learningRate: 3e-4, maxGradNorm: 1, weightDecay: 0.1 };
const STEPS = 2;

const CHATS: ChatMessage[][] = [
  [{ role: "user", content: "A crate holds 12 pears. How many are in 7 crates?" }],
  [
    { role: "system", content: "Answer briefly." },
    { role: "user", content: "Où est Zürich? 🏔️" },
    { role: "assistant", content: "In Switzerland." },
    { role: "user", content: "Describe it.\n\n  Use 2 sentences." },
  ],
];

type Figures = Partial<typeof LIMITS>;

/** Log-probabilities that transformers should reproduce. */
interface Claim {
  label: string;
  job: { model: string; adapter: string | null; sequences: ForwardSequence[]; steps: number };
  /** One list from each part of the engine that computed them. */
  logprobs: number[][];
  finiteDifferences?: number;
}

async function sampleChats(
  sampler: Sampler,
  prompts: Int32Array[],
  weights: WeightsFolder | null,
): Promise<{ sequences: ForwardSequence[]; logprobs: number[] }> {
  const requests = prompts.flatMap((prompt) =>
    [1, 0.7].map((temperature) => requestOf({ prompt, temperature, seeds: [1, 2], maxTokens: 24 })),
  );
  const groups = await Promise.all(requests.map((request) => sampler.sample(request, weights)));
  return {
    sequences: requests.flatMap((request, index) => sequencesOf(request, groups[index] ?? [])),
    logprobs: logprobsOf(groups.flat()),
  };
}

async function claimsFor(
  subject: Subject,
  prompts: Int32Array[],
  scratch: string,
): Promise<Claim[]> {
  const { name, model, adapter } = subject;
  const options = { modelFolder: model, modelName: name, seed: 1 };
  const sampler = await openSampler(model);
  let trainer = await openTrainer({ ...options, lora: { rank: 8, alpha: 16 } });
  const claims: Claim[] = [];

  async function sampleAndScore(label: string, weights: WeightsFolder | null): Promise<Claim> {
    const { sequences, logprobs } = await sampleChats(sampler, prompts, weights);
    const job = {
      model: weights?.format === "full" ? weights.folder : model,
      adapter: weights?.format === "lora" ? weights.folder : null,
      sequences,
      steps: 0,
    };
    const scored = logprobsOf(await trainer.forward(sequences));
    const claim = { label: `${name}: ${label}`, job, logprobs: [logprobs, scored] };
    claims.push(claim);
    return claim;
  }
  async function saveAndSample(label: string, format: WeightsFolder["format"]): Promise<Claim> {
    const folder = await mkdtemp(join(scratch, "weights-"));
    await trainer.save(folder, { optimizer: false });
    return sampleAndScore(label, { format, folder });
  }
  async function checkGradient(claim: Claim): Promise<void> {
    const { model: folder, adapter: lora, sequences } = claim.job;
    const weights: WeightsFolder = { format: lora ? "lora" : "full", folder: lora ?? folder };
    const atTemperature = sequences.filter(({ temperature }) => temperature !== 1).slice(0, 1);
    claim.finiteDifferences = await finiteDifferenceError(model, weights, atTemperature);
  }
  async function trainAlike(label: string, { job }: Claim): Promise<void> {
    await imitate(trainer, job.sequences, STEPS, STEP);
    const logprobs = [logprobsOf(await trainer.forward(job.sequences))];
    claims.push({ label: `${name}: ${label}`, job: { ...job, steps: STEPS }, logprobs });
  }

  try {
    const base = await sampleAndScore("base", null);
    await imitate(trainer, base.job.sequences, STEPS, STEP);
    await checkGradient(await saveAndSample("LoRA trained here", "lora"));
    if (!adapter) return claims;

    await trainer.load(adapter);
    const fromPeft = await sampleAndScore("PEFT's LoRA", { format: "lora", folder: adapter });
    await trainAlike("PEFT's LoRA after AdamW on both sides", fromPeft);
    await saveAndSample("PEFT's LoRA saved again here", "lora");

    await trainer.close();
    trainer = await openTrainer({ ...options, lora: null });
    await trainAlike("all weights after AdamW on both sides", base);
    await checkGradient(await saveAndSample("all weights trained here", "full"));
    return claims;
  } finally {
    await Promise.all([sampler.close(), trainer.close()]);
  }
}

async function encodeChats({ model }: Subject): Promise<Int32Array[]> {
  const format = createChatFormat(await readTextFiles(model));
  return CHATS.map((chat) => format.encodePrompt(chat));
}

async function promptsMatch(subjects: Subject[], scratch: string): Promise<boolean> {
  const jobs = subjects.map(({ model }) => ({ model, chats: CHATS }));
  const theirs = await runReference<{ prompts: number[][] }>(scratch, "encode", jobs);
  const ours = await Promise.all(subjects.map(encodeChats));
  const asLists = ours.map((prompts) => ({ prompts: prompts.map((prompt) => [...prompt]) }));
  return isDeepStrictEqual(asLists, theirs);
}

function figuresOf({ logprobs, finiteDifferences }: Claim, reference: number[]): Figures {
  const [first, second] = logprobs;
  return {
    ...(first && second && { samplerVsTrainer: largestDifference(first, second) }),
    vsTransformers: Math.max(...logprobs.map((ours) => largestDifference(ours, reference))),
    ...(finiteDifferences !== undefined && { finiteDifferences }),
  };
}

function isWithinLimits(figures: Figures): boolean {
  return Object.entries(figures).every(([name, value]) => value <= LIMITS[name as keyof Figures]);
}

export async function parity(): Promise<Record<string, unknown>> {
  const scratch = await mkdtemp(join(tmpdir(), "rollyard-parity-"));
  try {
    const tiny = await createTinyModels(scratch);
    const demo = { name: "demo", model: join(scratch, "demo") };
    await ensureDemoModel(demo.model);
    const real = { name: REAL_MODEL, model: await resolveModel(REAL_MODEL) };

    const claims: Claim[] = [];
    for (const subject of [real, demo, ...tiny]) {
      claims.push(...(await claimsFor(subject, await encodeChats(subject), scratch)));
    }
    const jobs = claims.map(({ job }) => ({ ...job, step: STEP }));
    const references = await runReference<{ logprobs: number[] }>(scratch, "score", jobs);
    const differences: Record<string, Figures> = {};
    for (const [index, claim] of claims.entries()) {
      differences[claim.label] = figuresOf(claim, references[index]?.logprobs ?? []);
    }
    const samePrompts = await promptsMatch([real, demo], scratch);
    const passed = samePrompts && Object.values(differences).every(isWithinLimits);
    if (!passed) process.exitCode = 1;
    return { passed, limits: LIMITS, samePrompts, differences };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
