// One turn of a Queue consumer. Whenever it stops claiming while there may be work, it wakes another.
import { secondsUntilNextDue } from "../../db/rollouts/next-due.ts";
import { capabilitiesOf } from "../../functions/capabilities.ts";
import type { Platform } from "../../functions/platform.ts";
import { type Look, workOnRollouts } from "../../functions/rollout/worker.ts";
import type { WakeUp } from "./bindings.ts";
import type { Wake } from "./wake-ups.ts";

export const TURN_LIMITS = {
  /** Short, because Cloudflare adds consumers only when one has ended. */
  claimSeconds: 20,
  /** An invocation has 10,000 subrequests, and a rollout makes several. */
  claims: 500,
  /** An invocation has 15 minutes, in which the last rollout must also be stored. */
  attemptSeconds: 13 * 60,
};

/** Each consumer that fills up wakes this many, so their number grows until one finds too little. */
const FAN_OUT = 2;
const FAN_OUT_INTERVAL_MS = 5000;
/** The cron trigger sees to what is due later. */
const TIMER_HORIZON_SECONDS = 60;

export interface Turn {
  wokenBy: WakeUp;
  concurrency: number;
  wake: Wake;
  limits?: typeof TURN_LIMITS;
}

/** Drives rollouts until there are none or the turn is over. Returns how many it claimed. */
async function work(platform: Platform, turn: Turn): Promise<number> {
  const { concurrency, wake, limits = TURN_LIMITS } = turn;
  const claiming = new AbortController();
  let total = 0;
  let fannedOutAt = Number.NEGATIVE_INFINITY;

  const handOver = (): void => {
    // One that claimed nothing has met an outage, which the cron trigger outlasts.
    if (!claiming.signal.aborted && total > 0) wake("work");
    claiming.abort();
  };
  const onLook = ({ claimed, held }: Look): void => {
    total += claimed;
    if (held === 0) claiming.abort();
    if (held === concurrency && Date.now() - fannedOutAt >= FAN_OUT_INTERVAL_MS) {
      fannedOutAt = Date.now();
      for (let woken = 0; woken < FAN_OUT; woken++) wake("work");
    }
    if (total >= limits.claims) handOver();
  };
  // The commits of its last rollouts may admit new ones.
  platform.signals.subscribe("work", () => claiming.signal.aborted && wake("work"));

  const timer = setTimeout(handOver, limits.claimSeconds * 1000);
  await workOnRollouts(platform, {
    concurrency,
    onLook,
    signal: claiming.signal,
    maxAttemptSeconds: limits.attemptSeconds,
    // Longer, so that a rollout which hangs counts as failed and is not handed on for ever.
    drainSeconds: limits.attemptSeconds + 30,
  });
  clearTimeout(timer);
  return total;
}

export async function takeTurn(platform: Platform, turn: Turn): Promise<void> {
  const claimed = await work(platform, turn);
  // A timer that found nothing sets no other, so that timers cannot pile up.
  if (claimed === 0 && turn.wokenBy === "timer") return;
  const capabilities = await capabilitiesOf(platform);
  const seconds = await secondsUntilNextDue(platform.db, capabilities, TIMER_HORIZON_SECONDS);
  if (seconds !== null) turn.wake("timer", Math.max(0, Math.ceil(seconds)));
}
