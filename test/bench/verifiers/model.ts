// Real classifiers, exported with Optimum and scored through the API, beside transformers.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Client } from "../../../clients/typescript/client.ts";
import { type InferenceServer, startInferenceServer } from "../../helpers/inference-server.ts";
import { startTestServer } from "../../helpers/server.ts";
import { createStore } from "../../helpers/store.ts";
import { rounded } from "../rig/findings.ts";
import { type Group, modelGroups } from "./model-inputs.ts";
import { pythonWith } from "./python-peer.ts";
import type { PartResult } from "./verifiers.ts";

const PEER_SCRIPT = fileURLToPath(new URL("./model-peer.py", import.meta.url));
const MAX_DIFFERENCE = 1e-4;
const OUTPUTS = ["logit", "probability"] as const;

/** The label is each model's last. */
const MODELS = [
  {
    id: "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    settings: { input: "reply", label: "POSITIVE" },
  },
  { id: "cross-encoder/ms-marco-MiniLM-L6-v2", settings: { input: "pair" } },
] as const;

interface Row {
  logit: number;
  probability: number;
  truncatedTokens: number;
}

interface Rig {
  python: string;
  scratch: string;
  client: Client;
  inference: InferenceServer;
}

async function run(file: string, ...parameters: string[]): Promise<string> {
  const env = { ...process.env, HF_HUB_DISABLE_TELEMETRY: "1" };
  return (await promisify(execFile)(file, parameters, { env })).stdout;
}

/** The folder of a model's export, which later runs use again. */
async function exported({ python, scratch }: Rig, id: string): Promise<string> {
  const folder = join(tmpdir(), `rollyard-bench-onnx-${basename(id)}`);
  if (existsSync(folder)) return folder;
  const draft = join(scratch, "export");
  const exporter = join(dirname(python), "optimum-cli");
  await run(exporter, "export", "onnx", "--model", id, "--task", "text-classification", draft);
  await rename(draft, folder);
  return folder;
}

async function scoreByPeer(
  { python, scratch }: Rig,
  id: string,
  inputs: string[][],
): Promise<{ version: string; rows: Row[] }> {
  const path = join(scratch, "inputs.json");
  await writeFile(path, JSON.stringify(inputs));
  return JSON.parse(await run(python, "-I", PEER_SCRIPT, id, path));
}

async function scoreHere({ client, inference }: Rig, groups: Group[]): Promise<Row[]> {
  const rows: Row[] = [];
  for (const { prompt, replies } of groups) {
    inference.options = { contextLength: 65_536, answer: ({ index }) => replies[index] ?? "" };
    const request = { policy: "remote", task: { prompt }, n: replies.length };
    const rollout = await client.rollouts.complete({ ...request, rewards: [...OUTPUTS] });
    if (rollout.error) throw new Error(rollout.error);
    for (const { scores } of rollout.trajectories) {
      const [logit, probability] = scores;
      rows.push({
        logit: logit?.score ?? Number.NaN,
        probability: probability?.score ?? Number.NaN,
        truncatedTokens: logit?.metrics?.truncated_tokens ?? Number.NaN,
      });
    }
  }
  return rows;
}

async function compare(rig: Rig, { id, settings }: (typeof MODELS)[number], groups: Group[]) {
  const model = await exported(rig, id);
  for (const output of OUTPUTS) {
    await rig.client.rewards.put(output, { kind: "model", model, output, ...settings });
  }
  const inputs = groups.flatMap(({ prompt, replies }) =>
    replies.map((reply) => (settings.input === "pair" ? [prompt, reply] : [reply])),
  );
  const [ours, peer] = await Promise.all([scoreHere(rig, groups), scoreByPeer(rig, id, inputs)]);

  const differences = (field: keyof Row): number[] =>
    peer.rows.map((row, index) => Math.abs(row[field] - (ours[index]?.[field] ?? Number.NaN)));
  const fields = [...OUTPUTS, "truncatedTokens"] as const;
  const isClose = (index: number): boolean =>
    fields.every((field) => (differences(field)[index] as number) <= MAX_DIFFERENCE);
  return {
    model: id,
    transformersVersion: peer.version,
    inputs: inputs.length,
    truncated: peer.rows.filter(({ truncatedTokens }) => truncatedTokens > 0).length,
    largestLogitDifference: rounded(Math.max(...differences("logit"))),
    largestProbabilityDifference: rounded(Math.max(...differences("probability"))),
    differing: inputs.filter((_, index) => !isClose(index)).map((one) => one.at(-1)?.slice(0, 60)),
  };
}

export async function model(): Promise<PartResult> {
  const python = await pythonWith("model", ["torch==2.13.0", "optimum-onnx[onnxruntime]"]);
  const groups = await modelGroups();
  const scratch = await mkdtemp(join(tmpdir(), "rollyard-model-"));
  const store = await createStore({});
  const inference = await startInferenceServer();
  const server = await startTestServer({ store });
  try {
    const client = new Client(server);
    await client.policies.put("remote", inference.policy);
    const models = [];
    for (const one of MODELS) {
      models.push(await compare({ python, scratch, client, inference }, one, groups));
    }
    const figures = { limit: MAX_DIFFERENCE, models };
    return { passed: models.every(({ differing }) => differing.length === 0), ...figures };
  } finally {
    await Promise.all([server.close(), inference.close()]);
    await Promise.all([store.remove(), rm(scratch, { recursive: true, force: true })]);
  }
}
