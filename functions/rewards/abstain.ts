import type { PinnedDefinition } from "../../schemas/definitions.ts";
import type { AbstainReward } from "../../schemas/rewards/abstain.ts";
import { requireDefinition } from "../definitions/lookup.ts";
import { mapWithPauses } from "./math/pauses.ts";
import { withoutReasoning } from "./reply.ts";
import { type Judgement, type RewardKind, scored, unscored } from "./scorer.ts";

const ENDING_CHARACTERS = 1000;

/** Without case, punctuation or markup, and with a space before each word. */
function wordsOf(text: string): string {
  const plain = text
    .toLowerCase()
    .replace(/\\[a-z]+|<\/?answer>/g, " ")
    .replace(/['’]/g, "");
  return (plain.match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => ` ${word}`).join("");
}

/** A reply that also marks an answer has answered, so it cannot have it both ways. */
function abstains(reply: string, marked: string[], phrases: string[]): boolean {
  const endings = marked.length > 0 ? marked : [withoutReasoning(reply).trimEnd()];
  return endings.every((ending) => {
    const words = wordsOf(ending.slice(-ENDING_CHARACTERS));
    return phrases.some((phrase) => words.endsWith(phrase) && !words.endsWith(` not${phrase}`));
  });
}

function withAbstained(judgement: Judgement, abstained: boolean): Judgement {
  return { ...judgement, metrics: { ...judgement.metrics, abstained: Number(abstained) } };
}

export const abstain: RewardKind<AbstainReward> = {
  async prepare({ scope }, spec) {
    const wanted = typeof spec.reward === "string" ? { name: spec.reward } : spec.reward;
    const { name, version } = await requireDefinition(scope, "reward", wanted, "reward");
    return { ...spec, reward: { name, version } };
  },

  parts: (spec) => [spec.reward as PinnedDefinition],

  async open(context, spec) {
    const scoreAnswers = await context.openReward(spec.reward as PinnedDefinition);
    const { extractAnswers } = await import("./math/extract.ts");
    const phrases = spec.phrases.map(wordsOf);
    return async (request) => {
      const { trajectories, task, signal } = request;
      const isUnanswerable = task.metadata.unanswerable ?? false;
      if (typeof isUnanswerable !== "boolean") {
        return trajectories.map(() =>
          unscored("The task's metadata.unanswerable must be true or false."),
        );
      }
      const abstained = await mapWithPauses(
        trajectories,
        ({ text }) => abstains(text, extractAnswers(text, "marked"), phrases),
        signal,
      );
      const answering = trajectories.filter((_, index) => !abstained[index]);
      const ofAnswers =
        isUnanswerable || answering.length === 0
          ? answering.map(() =>
              scored(0, "The task cannot be answered, and the reply does not say so."),
            )
          : await scoreAnswers({ ...request, trajectories: answering });
      const ofAbstaining = isUnanswerable
        ? scored(1)
        : scored(spec.abstain_score, "The reply abstains, but the task can be answered.");
      return trajectories.map((trajectory) => {
        const ofAnswer = ofAnswers[answering.indexOf(trajectory)];
        return withAbstained(ofAnswer ?? ofAbstaining, ofAnswer === undefined);
      });
    };
  },
};
