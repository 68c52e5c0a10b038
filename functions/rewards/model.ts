import type {
  Classification,
  ClassifierHead,
  ClassifierInput,
} from "../../schemas/classification.ts";
import { ModelError } from "../../schemas/generation.ts";
import { invalid, Problem } from "../../schemas/problem.ts";
import type { ModelReward } from "../../schemas/rewards/model.ts";
import type { Task } from "../../schemas/task.ts";
import { requireSomewhere, whyLacking } from "../capabilities.ts";
import type { Platform } from "../platform.ts";
import { withoutReasoning } from "./reply.ts";
import {
  type Judgement,
  type RewardKind,
  type ScoringRequest,
  scored,
  unscored,
} from "./scorer.ts";

const MAX_LISTED_LABELS = 50;

/** Which logit the spec asks for. Refuses a spec that does not fit the model. */
function requireLabel({ labels, activation }: ClassifierHead, spec: ModelReward): number {
  if (activation === null && spec.output === "probability") {
    throw invalid('output: a regression model gives no probability. Set it to "logit".');
  }
  if (spec.label === undefined && labels.length === 1) return 0;
  if (spec.label !== undefined && labels.includes(spec.label)) return labels.indexOf(spec.label);
  const fault =
    spec.label === undefined ? "the model has several" : `the model has no "${spec.label}"`;
  throw invalid(`label: ${fault}. Name one of: ${labels.slice(0, MAX_LISTED_LABELS).join(", ")}.`);
}

function probabilityOf({ activation }: ClassifierHead, logits: number[], logit: number): number {
  if (activation === "sigmoid") return 1 / (1 + Math.exp(-logit));
  return 1 / logits.reduce((sum, other) => sum + Math.exp(other - logit), 0);
}

function toJudgement(
  head: ClassifierHead,
  { output }: ModelReward,
  label: number,
  { logits, tokens, keptTokens }: Classification,
): Judgement {
  if (tokens === 0) return unscored("The input is empty, and this model needs a token to read.");
  if (!logits.every(Number.isFinite)) return unscored("The model gave a logit that is not finite.");
  const logit = logits[label] as number;
  const score = output === "logit" ? logit : probabilityOf(head, logits, logit);
  const ofLabel = head.labels.length > 1 ? ` of "${head.labels[label]}"` : "";
  const cut =
    keptTokens < tokens ? ` The input was cut from ${tokens} tokens to ${keptTokens}.` : "";
  const feedback = `The model's ${output}${ofLabel} is ${score.toFixed(3)}.${cut}`;
  return scored(score, feedback, { truncated_tokens: tokens - keptTokens });
}

function inputOf({ input }: ModelReward, { messages }: Task, text: string): ClassifierInput {
  const reply = withoutReasoning(text);
  if (input === "reply") return [reply];
  const prompt = messages.findLast(({ role }) => role === "user") ?? messages.at(-1);
  return [prompt?.content ?? "", reply];
}

async function classify(
  { localModels }: Platform,
  spec: ModelReward,
  { task, trajectories, signal }: ScoringRequest,
): Promise<Judgement[]> {
  if (!localModels) throw new ModelError("This instance cannot run ONNX models.");
  const classifier = await localModels.classifier(spec);
  const label = requireLabel(classifier, spec);
  const inputs = trajectories.map(({ text }) => inputOf(spec, task, text));
  const classifications = await classifier.classify(inputs, signal);
  return classifications.map((one) => toJudgement(classifier, spec, label, one));
}

export const model: RewardKind<ModelReward> = {
  async prepare({ platform }, spec) {
    await requireSomewhere(platform, ["onnx"], "model");
    if (platform.localModels && (await whyLacking(platform, "onnx")) === null) {
      requireLabel(await platform.localModels.classifier(spec), spec);
    }
    return spec;
  },

  needs: () => ["onnx"],

  open({ platform }, spec) {
    return async (request) => {
      try {
        return await classify(platform, spec, request);
      } catch (error) {
        if (!(error instanceof ModelError || error instanceof Problem)) throw error;
        return request.trajectories.map(() => unscored(error.message));
      }
    };
  },
};
