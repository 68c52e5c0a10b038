// One HTTP exchange with the API, repeated until it is answered or the time for retries is up.
import { messageOf, Problem, ProblemBody } from "../../schemas/problem.ts";
import { backoffMs, retryAfterMs, sleep } from "../../schemas/time.ts";

const DEFAULT_RETRY_SECONDS = 30;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;

export interface ClientOptions {
  /** Where the server is, without /v1. */
  url: string;
  apiKey: string;
  /** How long after a call's first failure it is still retried. 30 by default; may be Infinity. */
  retrySeconds?: number;
  /** Ends every call, and every wait between attempts, with the signal's reason. */
  signal?: AbortSignal;
  onRetry?: (failure: Problem, failures: number) => void;
  fetch?: (url: URL, init: RequestInit) => Promise<Response>;
}

/** A stream can be read only once, so it is given as a function that opens it for each attempt. */
export type Upload = string | Uint8Array | Blob | (() => ReadableStream<Uint8Array>);

export type Query = Record<string, string | number | undefined>;

export interface Call {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Query;
  headers?: Record<string, string>;
  json?: unknown;
  upload?: Upload;
}

function toRequest({ url, apiKey, signal }: ClientOptions, call: Call): [URL, RequestInit] {
  const target = new URL(url.replace(/\/+$/, "") + call.path);
  for (const [name, value] of Object.entries(call.query ?? {})) {
    if (value !== undefined) target.searchParams.set(name, String(value));
  }
  const headers = new Headers({ authorization: `Bearer ${apiKey}`, ...call.headers });
  let body = typeof call.upload === "function" ? call.upload() : call.upload;
  if (call.json !== undefined) {
    headers.set("content-type", "application/json");
    body = JSON.stringify(call.json);
  }
  // Node wants `duplex` with a stream, and keeps a copy of all of it if it may be redirected.
  const streaming = body instanceof ReadableStream ? { duplex: "half", redirect: "error" } : {};
  // fetch leaves a listener on the signal until garbage is collected, so each gets its own.
  const init = { method: call.method, headers, body, signal: signal && AbortSignal.any([signal]) };
  return [target, { ...init, ...streaming } as RequestInit];
}

async function problemOf(response: Response, url: string): Promise<Problem> {
  const retryAfterSeconds = retryAfterMs(response) / 1000 || undefined;
  const body = ProblemBody.safeParse(await response.json().catch(() => null));
  if (body.success) {
    return new Problem(response.status, body.data.code, body.data.detail, retryAfterSeconds);
  }
  return notRollyard(response.status, url, retryAfterSeconds);
}

function notRollyard(status: number, url: string, retryAfterSeconds?: number): Problem {
  const detail = `${url} answered ${status}, but not as Rollyard does. Check the URL and any proxy.`;
  return new Problem(status, "unexpected_reply", detail, retryAfterSeconds);
}

function unreachable(url: string, error: unknown): Problem {
  const detail = `Cannot reach ${url}: ${messageOf(error)}. Check the URL, and that the server runs.`;
  return new Problem(503, "unreachable", detail);
}

function isTransient({ status }: Problem): boolean {
  return status === 429 || status >= 500;
}

async function attempt<T>(
  options: ClientOptions,
  call: Call,
  read: (response: Response) => Promise<T>,
): Promise<T> {
  const request = toRequest(options, call);
  const response = await (options.fetch ?? fetch)(...request).catch((error: unknown) => {
    throw unreachable(options.url, error);
  });
  if (!response.ok) throw await problemOf(response, options.url);
  try {
    return await read(response);
  } catch (error) {
    // The standard reports a connection that breaks within the body as a TypeError.
    if (error instanceof TypeError) throw unreachable(options.url, error);
    if (error instanceof SyntaxError) throw notRollyard(response.status, options.url);
    throw error;
  }
}

/** `read` consumes a 2xx response. It runs again from the start if the body breaks off. */
export async function send<T>(
  options: ClientOptions,
  call: Call,
  read: (response: Response) => Promise<T>,
): Promise<T> {
  const { signal, retrySeconds = DEFAULT_RETRY_SECONDS } = options;
  let deadline: number | undefined;
  for (let failures = 1; ; failures++) {
    signal?.throwIfAborted();
    try {
      return await attempt(options, call, read);
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof Problem && isTransient(error))) throw error;
      deadline ??= Date.now() + retrySeconds * 1000;
      const askedMs = (error.retryAfterSeconds ?? 0) * 1000;
      const delayMs = Math.max(askedMs, backoffMs(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS));
      if (Date.now() + delayMs > deadline) throw error;
      options.onRetry?.(error, failures);
      await sleep(delayMs, signal);
    }
  }
}
