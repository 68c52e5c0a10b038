import { Worker } from "node:worker_threads";
import { ModelError } from "../../../schemas/generation.ts";
import type { Reply, Request, Service } from "./messages.ts";

interface PendingCall {
  resolve(value: unknown): void;
  reject(reason: unknown): void;
}

/** Calls a service in a worker thread, which keeps the process alive only while a call waits. */
export class EngineThread<Methods extends Service> {
  private readonly worker: Worker;
  private readonly exited: Promise<void>;
  private readonly pending = new Map<number, PendingCall>();
  private readonly name: string;
  private nextId = 0;
  private failure: Error | null = null;

  constructor(name: string, module: URL, options: unknown) {
    this.name = name;
    this.worker = new Worker(new URL("./entry.js", import.meta.url), {
      workerData: { module: module.href, options },
      execArgv: [],
    });
    this.worker.on("message", (reply: Reply) => this.receive(reply));
    this.worker.on("error", (error: Error) => {
      // A model that cannot be loaded ends the thread as it starts.
      if (error.name === "ModelError") this.failure ??= new ModelError(error.message);
      this.fail(`stopped: ${error.message}`);
    });
    this.exited = new Promise((resolve) => {
      this.worker.once("exit", (code) => {
        this.fail(`stopped: its thread exited with code ${code}`);
        resolve();
      });
    });
  }

  get isAlive(): boolean {
    return this.failure === null;
  }

  /** Resolves once the worker has loaded its model. */
  async started(): Promise<void> {
    await this.call("started", null as never);
  }

  async call<Method extends keyof Methods & string>(
    method: Method,
    argument: Parameters<Methods[Method]>[0],
    signal?: AbortSignal,
  ): Promise<Awaited<ReturnType<Methods[Method]>>> {
    signal?.throwIfAborted();
    if (this.failure) throw this.failure;
    const id = this.nextId++;
    this.post({ kind: "call", id, method, argument });
    const abort = (): void => {
      this.post({ kind: "abort", id });
      this.take(id)?.reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort, { once: true });
    this.worker.ref();
    try {
      const value = await new Promise((resolve, reject) => {
        this.pending.set(id, { resolve, reject });
      });
      return value as Awaited<ReturnType<Methods[Method]>>;
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  /** Lets the worker wind down: terminating it inside native code can abort the process. */
  async close(): Promise<void> {
    this.fail("is closed");
    this.post({ kind: "close" });
    this.worker.ref();
    await this.exited;
  }

  private post(request: Request): void {
    this.worker.postMessage(request);
  }

  private take(id: number): PendingCall | undefined {
    const call = this.pending.get(id);
    this.pending.delete(id);
    if (call && this.pending.size === 0) this.worker.unref();
    return call;
  }

  private receive(reply: Reply): void {
    const call = this.take(reply.id);
    if ("value" in reply) call?.resolve(reply.value);
    else call?.reject(reply.isModelError ? new ModelError(reply.error.message) : reply.error);
  }

  private fail(cause: string): void {
    this.failure ??= new Error(`The ${this.name} ${cause}.`);
    for (const id of [...this.pending.keys()]) this.take(id)?.reject(this.failure);
  }
}
