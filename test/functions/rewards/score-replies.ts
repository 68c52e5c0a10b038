import type { Candidate, Judgement } from "../../../functions/rewards/scorer.ts";
import { type TaskInput, toTask } from "../../../schemas/task.ts";

type Reply = string | Partial<Candidate>;

/** Scores replies as one rollout, by a kind that needs no store. */
export function scorerOf(kind, schema, context = {}) {
  const name = schema.shape.kind.value;
  return async (
    options: object,
    task: Partial<TaskInput>,
    ...replies: Reply[]
  ): Promise<Judgement[]> => {
    const scorer = await kind.open(context, schema.parse({ kind: name, ...options }));
    const trajectories = replies.map((reply, index) => ({
      id: `traj_${index}`,
      messages: [],
      finish_reason: "stop",
      tokens: null,
      ...(typeof reply === "string" ? { text: reply } : reply),
    }));
    return scorer({
      rolloutId: "ro_1",
      task: toTask({ prompt: "?", ...task }),
      trajectories,
      signal: new AbortController().signal,
    });
  };
}

export const scoresOf = (judgements: Judgement[]) => judgements.map(({ score }) => score);
