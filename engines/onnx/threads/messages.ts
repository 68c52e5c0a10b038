/** The methods of a worker. Each takes one argument, which must survive structured cloning. */
export type Service = Record<string, (argument: never, signal: AbortSignal) => Promise<unknown>>;

export type Request =
  | { kind: "call"; id: number; method: string; argument: unknown }
  | { kind: "abort"; id: number }
  | { kind: "close" };

export type Reply =
  { id: number; value: unknown } | { id: number; error: Error; isModelError: boolean };
