// The API's conventions: JSON replies, idempotent creation and pages.
import type { Page } from "../../schemas/common.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { type Call, type ClientOptions, type Query, send } from "./transport.ts";

/** A template tag that escapes each value as one segment of a path. */
export function route(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map((value) => encodeURIComponent(value)));
}

export class Api {
  readonly options: ClientOptions;

  constructor(options: ClientOptions) {
    this.options = options;
  }

  send<T>(call: Call, read: (response: Response) => Promise<T>): Promise<T> {
    return send(this.options, call, read);
  }

  /** A 204 gives null. */
  json<T>(call: Call): Promise<T> {
    return this.send(call, async (response) => (response.status === 204 ? null : response.json()));
  }

  get<T>(path: string, query?: Query): Promise<T> {
    return this.json({ method: "GET", path, query });
  }

  /** For calls that are harmless to repeat. */
  post<T>(path: string, json: unknown, query?: Query): Promise<T> {
    return this.json({ method: "POST", path, json, query });
  }

  /** Every attempt carries the same key, so a retry after a lost reply creates nothing more. */
  create<T>(path: string, call: Omit<Call, "method" | "path">): Promise<T> {
    const headers = { ...call.headers, "idempotency-key": crypto.randomUUID() };
    return this.json({ ...call, method: "POST", path, headers });
  }

  /** Fetches each page only when the one before it has been consumed. */
  async *list<T>(path: string, query: Query = {}): AsyncGenerator<T> {
    let cursor: string | undefined;
    do {
      const page: Page<T> = await this.get(path, { limit: LIMITS.pageSize, ...query, cursor });
      yield* page.data;
      cursor = page.next_cursor ?? undefined;
    } while (cursor !== undefined);
  }
}

/** The first `limit` items of a list; all of them by default. */
export async function collect<T>(items: AsyncIterable<T>, limit = Infinity): Promise<T[]> {
  const collected: T[] = [];
  if (limit < 1) return collected;
  for await (const item of items) {
    collected.push(item);
    if (collected.length >= limit) break;
  }
  return collected;
}
