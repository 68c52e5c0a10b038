// Calls to an inference server that has several replicas.
import { createParser } from "eventsource-parser";
import type { z } from "zod";
import { collectBytes } from "../../schemas/bytes.ts";
import { formatBytes, LIMITS } from "../../schemas/limits.ts";
import { messageOf, Problem } from "../../schemas/problem.ts";
import type { Outbound } from "../outbound.ts";
import { limitBytes } from "../streams.ts";

const EXCERPT_CHARACTERS = 300;

export interface Replicas {
  outbound: Outbound;
  urls: string[];
  apiKey: string | null;
}

export interface ReplicaCall<Result> {
  path: string;
  body: object;
  signal: AbortSignal;
  read(body: ReadableStream<Uint8Array>): Promise<Result>;
}

async function readText(body: ReadableStream<Uint8Array>): Promise<string> {
  const limit = LIMITS.jsonBodyBytes;
  const tooLarge = (): Error => new Error(`its reply is over ${formatBytes(limit)}`);
  return new TextDecoder().decode(await collectBytes(limitBytes(body, limit, tooLarge)));
}

export function excerptOf(text: string): string {
  return text.trim().slice(0, EXCERPT_CHARACTERS);
}

export function parseReply<T>(schema: z.ZodType<T>, text: string): T {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    throw new Error(`it sent what was not expected (${excerptOf(text)})`);
  }
}

export async function readJson<T>(
  schema: z.ZodType<T>,
  body: ReadableStream<Uint8Array>,
): Promise<T> {
  return parseReply(schema, await readText(body));
}

/** Calls `onData` with the data of each server-sent event. */
export async function readEvents(
  body: ReadableStream<Uint8Array>,
  onData: (data: string) => void,
): Promise<void> {
  const decoder = new TextDecoder();
  const parser = createParser({
    maxBufferSize: LIMITS.jsonBodyBytes,
    onEvent: ({ data }) => onData(data),
  });
  for await (const piece of body) parser.feed(decoder.decode(piece, { stream: true }));
}

async function callOne<Result>(
  { outbound, apiKey }: Replicas,
  url: string,
  { path, body, signal, read }: ReplicaCall<Result>,
): Promise<Result> {
  const headers: Record<string, string> = { "content-type": "application/json" };
  if (apiKey !== null) headers.authorization = `Bearer ${apiKey}`;
  const init = { method: "POST", headers, body: JSON.stringify(body), signal };
  // Both the bare address and the OpenAI base URL are usual.
  const response = await outbound.fetch(url.replace(/(\/v1)?\/*$/, "") + path, init);
  const { status } = response;
  if (response.ok && response.body) return read(response.body);

  const reply = response.body ? await readText(response.body) : "";
  // A server may quote the key that it refuses.
  const shown = excerptOf(apiKey === null ? reply : reply.replaceAll(apiKey, "[api_key]"));
  const cause = `it answered ${status}${shown && ` (${shown})`}`;
  if (status === 408 || status === 429 || status >= 500) throw new Error(cause);
  const detail = `The inference server ${url} refused the request: ${cause}. Check the policy.`;
  throw new Problem(502, "inference_refused", detail);
}

/** Tries each replica once, from a random one on. A refusal ends the call. */
export async function callReplicas<Result>(
  replicas: Replicas,
  call: ReplicaCall<Result>,
): Promise<Result> {
  const first = Math.floor(Math.random() * replicas.urls.length);
  let failure = "";
  for (const url of [...replicas.urls.slice(first), ...replicas.urls.slice(0, first)]) {
    try {
      return await callOne(replicas, url, call);
    } catch (error) {
      call.signal.throwIfAborted();
      if (error instanceof Problem) throw error;
      failure = `The inference server ${url} failed: ${messageOf(error).replace(/\.$/, "")}.`;
    }
  }
  throw new Error(failure);
}
