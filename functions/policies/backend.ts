import type { Need } from "../../db/tables/rollouts.ts";
import type { PolicySpec } from "../../schemas/definitions.ts";
import { type Completion, type GenerationRequest, ModelError } from "../../schemas/generation.ts";
import type { Weights } from "../../schemas/learner.ts";
import { Problem } from "../../schemas/problem.ts";
import type { Context, Platform } from "../platform.ts";
import type { ChatFormat } from "./chat-format.ts";
import { weightsSourceOf } from "./weights.ts";

/** One version of a policy, ready to sample. */
export interface Backend {
  format: ChatFormat;
  generate(request: GenerationRequest, signal: AbortSignal): Promise<Completion[]>;
}

const NEEDS: Record<PolicySpec["kind"], Need[]> = { onnx: ["onnx"] };
const NO_LOCAL_MODELS = "This runtime cannot load ONNX Runtime. Start a Node instance.";

export function needsOf(policy: PolicySpec): Need[] {
  return NEEDS[policy.kind];
}

async function whyOnnxIsUnavailable({ localModels }: Platform): Promise<string | null> {
  return localModels ? localModels.unavailableReason() : NO_LOCAL_MODELS;
}

export async function capabilitiesOf(platform: Platform): Promise<Need[]> {
  return (await whyOnnxIsUnavailable(platform)) === null ? ["onnx"] : [];
}

/**
 * Refuses a policy that nothing could ever sample. Returns its chat format, or null if only
 * another instance can load it.
 */
export async function checkPolicy(
  platform: Platform,
  policy: PolicySpec,
): Promise<ChatFormat | null> {
  const reason = await whyOnnxIsUnavailable(platform);
  if (reason !== null && platform.isOnlyInstance) {
    throw new Problem(400, "onnx_unavailable", `policy: ${reason}`);
  }
  if (reason !== null || !platform.localModels) return null;
  return platform.localModels.chatFormat(policy.model);
}

export async function openBackend(
  context: Context,
  { model }: PolicySpec,
  weights: Weights | null,
): Promise<Backend> {
  const { localModels } = context.platform;
  if (!localModels) throw new ModelError(NO_LOCAL_MODELS);
  const source = weights && weightsSourceOf(context, weights);
  return {
    format: await localModels.chatFormat(model),
    generate: (request, signal) => localModels.sample(model, source, request, signal),
  };
}
