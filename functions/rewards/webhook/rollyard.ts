// Rollyard's own protocol: all trajectories in one call, scores matched by id.
import { Problem } from "../../../schemas/problem.ts";
import type { Task } from "../../../schemas/task.ts";
import { validate } from "../../../schemas/validate.ts";
import { type RewardRequested, WebhookReply, WebhookScore } from "../../../schemas/webhook.ts";
import { type Candidate, type Judgement, unscored } from "../scorer.ts";
import { metricsOf, type Protocol, REPLY } from "./protocol.ts";

function countTurns({ messages }: Candidate, task: Task): number {
  const replies = ({ role }: Task["messages"][number]): boolean => role === "assistant";
  return Math.max(1, messages.filter(replies).length - task.messages.filter(replies).length);
}

function toJudgement(given: WebhookScore, turnCount: number): Judgement {
  const turns = given.turns?.map(({ turn, score, feedback }) => ({
    turn,
    score,
    feedback: feedback ?? null,
  }));
  const numbers = turns?.map(({ turn }) => turn) ?? [];
  if (new Set(numbers).size < numbers.length || numbers.some((turn) => turn >= turnCount)) {
    return unscored(`The webhook's turns must each be named once, from 0 to ${turnCount - 1}.`);
  }
  const { score = turns?.reduce((sum, turn) => sum + turn.score, 0) ?? null } = given;
  return {
    score,
    feedback: given.feedback ?? null,
    error: given.error ?? (score === null ? "The webhook gave null, and no reason." : null),
    scorer_version: null,
    metrics: metricsOf(given.metrics),
    turns: turns ?? null,
  };
}

function judge(entries: unknown[], turnCount: number): Judgement {
  if (entries.length !== 1) {
    return unscored(`The webhook gave ${entries.length} scores for this trajectory's id, not one.`);
  }
  try {
    return toJudgement(validate(WebhookScore, entries[0], "The webhook's score"), turnCount);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return unscored(error.message);
  }
}

export const rollyard: Protocol = {
  isSingle: false,

  request: ({ rolloutId, task, trajectories }, { timestamp, callbackUrl }): RewardRequested => ({
    type: "reward.requested",
    timestamp: timestamp.toISOString(),
    data: {
      rollout_id: rolloutId,
      task,
      callback_url: callbackUrl,
      trajectories: trajectories.map(({ tokens, ...shown }) => shown),
    },
  }),

  read(reply, { task, trajectories }) {
    const { scores, scorer_version = null } = validate(WebhookReply, reply, REPLY);
    const entriesById = new Map<unknown, unknown[]>(trajectories.map(({ id }) => [id, []]));
    for (const entry of scores) entriesById.get(entry.id)?.push(entry);
    return trajectories.map((trajectory) => ({
      ...judge(entriesById.get(trajectory.id) ?? [], countTurns(trajectory, task)),
      scorer_version,
    }));
  },
};
