// Tells a learner's calls apart at the gateway.
import { type Call, type Gateway, jsonOf } from "./gateway.ts";

export type CallKind = "batches" | "data" | "files" | "versions" | "checkpoints" | "ack" | "rewind";

export function isCall(kind: CallKind): (call: Call) => boolean {
  if (kind === "data") return ({ path }) => path.endsWith("/data");
  if (kind === "files") return ({ method, path }) => method !== "GET" && path.includes("/files");
  return ({ method, path }) => method === "POST" && path.endsWith(`/${kind}`);
}

/** The step whose batch the call asks for, if it is such a call to that run. */
export function stepAskedBy(call: Call, run: string): number | undefined {
  if (call.path !== `/v1/runs/${run}/batches`) return undefined;
  return jsonOf<{ step: number }>(call).step;
}

/**
 * Begins each event, in order, when the learner first asks for the batch of its step. The learner
 * waits meanwhile, so the run cannot end before the last event, however slow the machine is.
 */
export function atTheirSteps<Event extends { step: number }>(
  gateway: Gateway,
  run: string,
  events: Event[],
  begin: (event: Event) => Promise<void>,
): Promise<void> {
  const waiting = events.toSorted((a, b) => a.step - b.step);
  let begun = Promise.resolve();
  return new Promise((resolve, reject) => {
    gateway.beforeCall((call) => {
      const step = stepAskedBy(call, run);
      if (step === undefined) return undefined;
      while (waiting[0] && waiting[0].step <= step) {
        const event = waiting.shift() as Event;
        begun = begun.then(() => begin(event));
        begun.then(waiting.length === 0 ? resolve : undefined, reject);
      }
      return begun;
    });
  });
}
