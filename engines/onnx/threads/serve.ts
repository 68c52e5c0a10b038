import { type MessagePort, parentPort } from "node:worker_threads";
import { ModelError } from "../../../schemas/generation.ts";
import type { Reply, Request, Service } from "./messages.ts";

/** Answers an EngineThread's calls. `release` runs once the last call has ended, after a close. */
export function serve(service: Service, release: () => Promise<void>): void {
  const port = parentPort as MessagePort;
  const running = new Map<number, { controller: AbortController; done: Promise<void> }>();

  async function answer(call: Request & { kind: "call" }, signal: AbortSignal): Promise<Reply> {
    try {
      if (call.method === "started") return { id: call.id, value: null };
      const method = service[call.method] as Service[string];
      return { id: call.id, value: await method(call.argument as never, signal) };
    } catch (thrown) {
      // An abort's DOMException does not survive cloning.
      const isPlain = thrown instanceof Error && !(thrown instanceof DOMException);
      const error = isPlain ? thrown : new Error(String(thrown));
      return { id: call.id, error, isModelError: error instanceof ModelError };
    }
  }

  async function close(): Promise<void> {
    const calls = [...running.values()];
    for (const { controller } of calls) controller.abort();
    await Promise.all(calls.map(({ done }) => done));
    await release();
    port.close();
  }

  port.on("message", (request: Request) => {
    if (request.kind === "close") return void close();
    if (request.kind === "abort") return running.get(request.id)?.controller.abort();
    const controller = new AbortController();
    const done = answer(request, controller.signal).then((reply) => {
      running.delete(request.id);
      port.postMessage(reply);
    });
    running.set(request.id, { controller, done });
  });
}
