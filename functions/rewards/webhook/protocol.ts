import type { WebhookReward } from "../../../schemas/rewards/webhook.ts";
import { parseJson } from "../../../schemas/validate.ts";
import type { Judgement, ScoringRequest } from "../scorer.ts";

export interface Envelope {
  timestamp: Date;
  callbackUrl: string | null;
}

/** What a kind of reward server is sent, and how its reply reads. */
export interface Protocol {
  /** It scores one trajectory in each call, and cannot call back. */
  isSingle: boolean;
  request(request: ScoringRequest, envelope: Envelope): object;
  /** It throws a `Problem` for a reply that holds no scores at all. */
  read(reply: unknown, request: ScoringRequest, spec: WebhookReward): Judgement[];
}

export const REPLY = "The webhook's reply";

const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|Infinity/gs;

/** Python writes NaN and Infinity, which are not JSON. They should void only their own score. */
export function parseReply(text: string, source = REPLY): unknown {
  const overflow = (found: string): string => (found.startsWith('"') ? found : "1e999");
  return parseJson(text.replace(STRING_OR_NON_FINITE, overflow), source);
}

/** Null if no value is a finite number. */
export function metricsOf(
  values: Record<string, unknown> | null | undefined,
): Judgement["metrics"] {
  const numbers = Object.entries(values ?? {}).filter(([, value]) => Number.isFinite(value));
  return numbers.length > 0 ? (Object.fromEntries(numbers) as Record<string, number>) : null;
}
