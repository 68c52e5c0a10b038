import pLimit from "p-limit";
import { deriveSeed, seededRandom, shuffled } from "../../../schemas/random.ts";
import type { JudgeReward } from "../../../schemas/rewards/judge.ts";
import { withDeadline } from "../../deadline.ts";
import type { Backend } from "../../policies/backend.ts";
import { withoutReasoning } from "../reply.ts";
import { type Judgement, type Scorer, type ScoringRequest, unscored } from "../scorer.ts";
import { ask, NoAnswer } from "./ask.ts";
import { questionAbout } from "./prompt.ts";
import { readVerdicts } from "./verdict.ts";

const CONCURRENT_CALLS = 32;

class TimedOut extends Error {}

/** Puts one question, about all of `replies`. */
async function judgeTogether(
  backend: Backend,
  spec: JudgeReward,
  { rolloutId, task, signal }: ScoringRequest,
  replies: string[],
): Promise<Judgement[]> {
  const { messages, labels } = questionAbout(spec, task, replies);
  const seed = deriveSeed(rolloutId, ...labels);
  try {
    return readVerdicts(await ask(backend, spec, { messages, seed, signal }), labels, spec.scale);
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    return replies.map(() => unscored(error.message));
  }
}

/** Equal replies are judged once, so that neither chance nor position tells them apart. */
function listsOf({ mode }: JudgeReward, rolloutId: string, replies: string[]): string[][] {
  const distinct = [...new Set(replies)];
  if (mode === "pointwise") return distinct.map((reply) => [reply]);
  return [shuffled(distinct, seededRandom(deriveSeed(rolloutId, "judge")))];
}

export function judgeScorer(backend: Backend, spec: JudgeReward): Scorer {
  const seconds = spec.timeout_seconds;
  const late = `The judge did not answer within ${seconds} s. Check it, or raise timeout_seconds.`;

  return async (request) => {
    if (spec.show_answer && request.task.answer === null) {
      return request.trajectories.map(() =>
        unscored('The task has no "answer" to show the judge.'),
      );
    }
    const replies = request.trajectories.map(({ text }) => withoutReasoning(text));
    const judgementOf = new Map<string, Judgement | undefined>();
    const judgeAll = (signal: AbortSignal): Promise<unknown> =>
      pLimit(CONCURRENT_CALLS).map(listsOf(spec, request.rolloutId, replies), async (list) => {
        const judgements = await judgeTogether(backend, spec, { ...request, signal }, list);
        for (const [index, reply] of list.entries()) judgementOf.set(reply, judgements[index]);
      });
    try {
      const onTimeout = (): Error => new TimedOut();
      await withDeadline({ seconds, onTimeout, signal: request.signal }, judgeAll);
    } catch (error) {
      if (!(error instanceof TimedOut)) throw error;
    }
    return replies.map((reply) => judgementOf.get(reply) ?? unscored(late));
  };
}
