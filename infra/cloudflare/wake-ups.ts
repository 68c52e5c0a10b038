import { causeOf, type Log } from "../../functions/log.ts";
import type { WakeUp, WakeUpQueue } from "./bindings.ts";

export type Wake = (reason: WakeUp, delaySeconds?: number) => void;

/** Sends in the background. A failure only costs time, as the cron trigger wakes a consumer too. */
export function waker(
  queue: WakeUpQueue,
  log: Log,
  keepAliveFor: (sending: Promise<unknown>) => void,
): Wake {
  return (reason, delaySeconds = 0) => {
    const warn = (error: unknown): void =>
      log("warn", "No consumer could be woken.", { cause: causeOf(error) });
    keepAliveFor(queue.send(reason, { delaySeconds }).catch(warn));
  };
}
