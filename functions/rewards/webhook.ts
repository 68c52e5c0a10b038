import { Problem } from "../../schemas/problem.ts";
import type { WebhookReward } from "../../schemas/rewards/webhook.ts";
import { parseJson, validate } from "../../schemas/validate.ts";
import { type RewardRequested, WebhookReply, WebhookScore } from "../../schemas/webhook.ts";
import { sha256Of } from "../hash.ts";
import type { Outbound } from "../outbound.ts";
import {
  type Judgement,
  type RewardKind,
  type Scorer,
  type ScoringRequest,
  unscored,
} from "./scorer.ts";
import { DeliveryError, deliver } from "./webhook-delivery.ts";

export interface WebhookTarget {
  webhook: WebhookReward;
  secret: string;
  /** Tells this reward's requests from another's for the same trajectories. */
  identity: string;
}

function judge(entries: unknown[]): Judgement {
  if (entries.length !== 1) {
    return unscored(`The webhook gave ${entries.length} scores for this trajectory's id, not one.`);
  }
  try {
    const { score, feedback, error } = validate(WebhookScore, entries[0], "The webhook's score");
    return {
      score,
      feedback: feedback ?? null,
      error: error ?? (score === null ? "The webhook gave null, and no reason." : null),
      scorer_version: null,
      metrics: null,
      turns: null,
    };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return unscored(error.message);
  }
}

const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|Infinity/gs;

/** Python writes NaN and Infinity, which are not JSON. They should void only their own score. */
function withNonFiniteAsOverflow(reply: string): string {
  return reply.replace(STRING_OR_NON_FINITE, (found) => (found.startsWith('"') ? found : "1e999"));
}

function readJudgements(reply: string, { trajectories }: ScoringRequest): Judgement[] {
  const source = "The webhook's reply";
  const { scores, scorer_version = null } = validate(
    WebhookReply,
    parseJson(withNonFiniteAsOverflow(reply), source),
    source,
  );
  const entriesById = new Map<unknown, unknown[]>(trajectories.map(({ id }) => [id, []]));
  for (const entry of scores) entriesById.get(entry.id)?.push(entry);
  return [...entriesById.values()].map((entries) => ({ ...judge(entries), scorer_version }));
}

function webhookScorer(outbound: Outbound, target: WebhookTarget): Scorer {
  return async (request) => {
    const { rolloutId, task, trajectories, signal } = request;
    const event: RewardRequested = {
      type: "reward.requested",
      timestamp: new Date().toISOString(),
      data: {
        rollout_id: rolloutId,
        task,
        callback_url: null,
        trajectories: trajectories.map(({ tokens, ...shown }) => shown),
      },
    };
    const subject = [target.identity, ...trajectories.map(({ id }) => id)].join(" ");
    const id = `msg_${sha256Of(subject).slice(0, 32)}`;
    try {
      const reply = await deliver(outbound, { ...target, id, body: JSON.stringify(event) }, signal);
      return readJudgements(reply, request);
    } catch (error) {
      if (!(error instanceof DeliveryError || error instanceof Problem)) throw error;
      return trajectories.map(() => unscored(error.message));
    }
  };
}

export const webhook: RewardKind<WebhookReward> = {
  async open({ platform }, spec, { name, version, project_id, sealed_secret }) {
    const secret = await platform.secrets.open(sealed_secret ?? "", project_id);
    return webhookScorer(platform.outbound, {
      webhook: spec,
      secret,
      identity: `${name}@${version}`,
    });
  },
};
