// The set-up of a test file that uses Rollyard as a user does: over HTTP, with a key.
import { afterAll, beforeAll, beforeEach } from "vitest";
import { Client } from "../../clients/typescript/client.ts";
import { type InferenceServer, startInferenceServer } from "./inference-server.ts";
import { startTestServer, type TestServerOptions } from "./server.ts";

export interface CallOptions {
  /** Sent as JSON, unless it is text, bytes or a stream. */
  body?: unknown;
  /** Null sends none. */
  key?: string | null;
  headers?: Record<string, string>;
}

export interface Answer {
  status: number;
  headers: Headers;
  /** Parsed, if it is JSON. */
  // biome-ignore lint/suspicious/noExplicitAny: tests reach into whatever came back
  body: any;
}

export interface Api {
  url: string;
  /** The first admin key. */
  apiKey: string;
  /** It does not retry. */
  client: Client;
  /** Serves the policy "remote". Its options are reset before each test. */
  inference: InferenceServer;
  call(method: string, path: string, options?: CallOptions): Promise<Answer>;
}

export async function callApi(
  { url, apiKey }: { url: string; apiKey: string },
  method: string,
  path: string,
  { body, key = apiKey, headers = {} }: CallOptions = {},
): Promise<Answer> {
  const isRaw =
    typeof body === "string" || body instanceof Uint8Array || body instanceof ReadableStream;
  const response = await fetch(url + path, {
    method,
    headers: { ...(key !== null && { authorization: `Bearer ${key}` }), ...headers },
    body: isRaw ? body : JSON.stringify(body),
    duplex: "half",
  });
  const isJson = /\bjson\b/.test(response.headers.get("content-type") ?? "");
  const content = isJson ? await response.json() : await response.text();
  return { status: response.status, headers: response.headers, body: content };
}

/** One server with a fresh store, for the tests of one file. */
export function useApi(options: Pick<TestServerOptions, "env"> = {}): Api {
  const api = { call: (...args) => callApi(api, ...args) } as Api;
  let server: Awaited<ReturnType<typeof startTestServer>>;
  beforeAll(async () => {
    api.inference = await startInferenceServer();
    server = await startTestServer(options);
    api.url = server.url;
    api.apiKey = server.apiKey;
    api.client = new Client({ url: api.url, apiKey: api.apiKey, retrySeconds: 0 });
    await api.client.policies.put("remote", api.inference.policy);
  });
  beforeEach(() => {
    api.inference.options = {};
  });
  afterAll(async () => {
    await server?.close();
    await api.inference?.close();
  });
  return api;
}
