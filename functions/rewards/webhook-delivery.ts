import { Webhook } from "standardwebhooks";
import { collectBytes } from "../../schemas/bytes.ts";
import { formatBytes, LIMITS } from "../../schemas/limits.ts";
import { messageOf } from "../../schemas/problem.ts";
import type { WebhookReward } from "../../schemas/rewards/webhook.ts";
import { backoffMs, retryAfterMs, sleep } from "../../schemas/time.ts";
import { withDeadline } from "../deadline.ts";
import { AddressRefused, type Outbound } from "../outbound.ts";
import { limitBytes } from "../streams.ts";

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 60_000;
const EXCERPT_CHARACTERS = 200;

export interface Delivery {
  webhook: WebhookReward;
  secret: string;
  /** The same on every attempt, so that the receiver can tell a retry. */
  id: string;
  body: string;
}

export class DeliveryError extends Error {
  /** Null if another attempt would end the same way. */
  readonly retryAfterMs: number | null;

  constructor(message: string, retryAfterMs: number | null) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}

async function readReply({ body }: Response): Promise<string> {
  if (body === null) return "";
  const limit = LIMITS.webhookReplyBytes;
  const tooLarge = (): Error => new DeliveryError(`its reply is over ${formatBytes(limit)}`, null);
  return new TextDecoder().decode(await collectBytes(limitBytes(body, limit, tooLarge)));
}

function refusalOf(response: Response, reply: string): DeliveryError {
  const { status } = response;
  if (status === 202) {
    return new DeliveryError("it answered 202, but the scores must be in a 200 reply", null);
  }
  if (status >= 300 && status < 400) {
    return new DeliveryError(`it answered ${status}, and redirects are not followed`, null);
  }
  const excerpt = reply.trim().slice(0, EXCERPT_CHARACTERS);
  const cause = `it answered ${status}${excerpt && ` (${excerpt})`}`;
  return new DeliveryError(cause, status === 410 ? null : retryAfterMs(response));
}

async function post(outbound: Outbound, delivery: Delivery, signal: AbortSignal): Promise<string> {
  const { webhook, secret, id, body } = delivery;
  const now = new Date();
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": new Webhook(secret).sign(id, now, body),
  };
  const response = await outbound.fetch(webhook.url, { method: "POST", headers, body, signal });
  const reply = await readReply(response);
  if (!response.ok || response.status === 202) throw refusalOf(response, reply);
  return reply;
}

function toDeliveryError(error: unknown): DeliveryError {
  if (error instanceof DeliveryError) return error;
  const isRefused = error instanceof AddressRefused;
  return new DeliveryError(messageOf(error).replace(/\.$/, ""), isRefused ? null : 0);
}

/** Posts a signed request until it is answered, and returns the reply's body. */
export async function deliver(
  outbound: Outbound,
  delivery: Delivery,
  signal: AbortSignal,
): Promise<string> {
  const { timeout_seconds: seconds, max_attempts: maxAttempts } = delivery.webhook;
  const onTimeout = (): Error => new DeliveryError(`it did not answer within ${seconds} s`, 0);
  for (let attempt = 1; ; attempt++) {
    try {
      const deadline = { seconds, onTimeout, signal };
      return await withDeadline(deadline, (inTime) => post(outbound, delivery, inTime));
    } catch (error) {
      signal.throwIfAborted();
      const { message, retryAfterMs: askedMs } = toDeliveryError(error);
      if (askedMs === null || attempt === maxAttempts) {
        throw new DeliveryError(`The webhook failed on attempt ${attempt}: ${message}.`, null);
      }
      const delayMs = Math.max(askedMs, backoffMs(attempt, FIRST_RETRY_MS, LONGEST_RETRY_MS));
      await sleep(Math.min(delayMs, LONGEST_RETRY_MS), signal);
    }
  }
}
