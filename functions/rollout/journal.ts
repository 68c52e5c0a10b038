import { sha256Of } from "../hash.ts";

const FORMAT = "rollyard-journal/1";

interface Entry {
  requestHash: string;
  result: unknown;
}

/** The plan asked for something else than it did before: its code has changed since. */
export class JournalMismatch extends Error {}

function withPlainArrays(_key: string, value: unknown): unknown {
  if (value instanceof Int32Array) return { int32: Array.from(value) };
  if (value instanceof Float32Array) return { float32: Array.from(value) };
  return value;
}

function withTypedArrays(_key: string, value: { int32?: number[]; float32?: number[] }): unknown {
  if (Array.isArray(value?.int32)) return Int32Array.from(value.int32);
  if (Array.isArray(value?.float32)) return Float32Array.from(value.float32);
  return value;
}

/** The result of each effect by its place in the plan, so that a rollout resumes by replay. */
export class Journal {
  #entries = new Map<string, Entry>();
  /** Grows with every change. */
  revision = 0;

  /** A journal in another format counts as empty, which restarts the attempt. */
  load(bytes: Uint8Array): void {
    const { format, entries } = JSON.parse(new TextDecoder().decode(bytes), withTypedArrays);
    if (format === FORMAT) this.#entries = new Map(entries);
  }

  encode(): Uint8Array {
    const content = { format: FORMAT, entries: [...this.#entries] };
    return new TextEncoder().encode(JSON.stringify(content, withPlainArrays));
  }

  clear(): void {
    this.#entries.clear();
    this.revision++;
  }

  async replayOr<Result>(
    path: string,
    request: unknown,
    perform: () => Promise<Result>,
  ): Promise<Result> {
    const requestHash = sha256Of(JSON.stringify(request));
    const earlier = this.#entries.get(path);
    if (earlier && earlier.requestHash !== requestHash) throw new JournalMismatch(path);
    if (earlier) return earlier.result as Result;

    const result = await perform();
    this.#entries.set(path, { requestHash, result });
    this.revision++;
    return result;
  }
}
