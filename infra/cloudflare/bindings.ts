// What Rollyard uses of the Workers runtime. Cloudflare's own types clash with those of Node.

/** A message only says "look at the queue in Postgres". A lost or doubled one does no harm. */
export type WakeUp = "work" | "timer";

export interface WakeUpQueue {
  send(body: WakeUp, options?: { delaySeconds: number }): Promise<unknown>;
}

/** The bindings of wrangler.toml, beside its variables and secrets. */
export interface Bindings extends Record<string, unknown> {
  HYPERDRIVE: { connectionString: string };
  WAKE_UPS: WakeUpQueue;
}

export interface MessageBatch {
  messages: readonly { body: WakeUp }[];
}

export interface ExecutionContext {
  waitUntil(promise: Promise<unknown>): void;
}
