// A stand-in for vLLM's server. A token is a byte of UTF-8, and a prompt is its messages' contents.
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { uniformAt } from "../../schemas/random.ts";
import { sleep } from "../../schemas/time.ts";

export const START_TOKEN = 256;
export const END_TOKEN = 257;
/** Between a prompt and its reply. */
export const REPLY_TOKEN = 258;

export interface Sample {
  prompt: string;
  /** What was already sampled, if an unfinished reply goes on. */
  earlier: string;
  /** Which of the request's `n`. */
  index: number;
  seed: number;
  model: string;
}

/** The text to add, or exact ids and log-probabilities, or a failure of the whole request. */
export type Answer =
  | string
  | { tokens: number[]; logprobs?: (number | null)[]; finish_reason?: string }
  | { status: number; message?: string };

export interface InferenceOptions {
  /** By default the prompt's characters in sorted order, or else "wrong", by the seed. */
  answer?: (sample: Sample) => Answer | Promise<Answer>;
  /** Between a completion's headers and its tokens. */
  delayMs?: number;
  /** Between a reply's tokens. By default they are all sent at once. */
  tokenIntervalMs?: number;
  contextLength?: number;
  apiKey?: string;
}

export interface CompletionBody {
  model: string;
  prompt: number[];
  n: number;
  seed: number;
  max_tokens: number;
  [setting: string]: unknown;
}

type AnyBody = CompletionBody & { messages: { content: string }[]; tokens: number[] };

export interface InferenceServer {
  url: string;
  /** The body of `PUT /v1/policies/{name}`. */
  policy: { kind: "vllm"; urls: string[]; model: string };
  /** May be changed while it runs. */
  options: InferenceOptions;
  /** The newest completion requests. */
  completions: CompletionBody[];
  /** Completions that are neither answered nor given up by their caller. */
  openCount: number;
  close(): Promise<void>;
}

const REQUESTS_KEPT = 1000;

export const encode = (text: string) => Array.from(new TextEncoder().encode(text));
export const decode = (tokens: number[]) =>
  new TextDecoder().decode(Uint8Array.from(tokens.filter((token) => token < START_TOKEN)));
export const logprobOf = (token: number) => -(token + 1) / 256;

function sortOrFail({ prompt, seed }: Sample): string {
  return uniformAt(seed, 0) < 0.5 ? [...prompt].sort().join("") : "wrong";
}

function sendJson(response: ServerResponse, status: number, body: object) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function sendError(response: ServerResponse, code: number, message = "The stand-in failed.") {
  sendJson(response, code, { error: { message, type: "Error", param: null, code } });
}

/** One event for each token, as vLLM sends them. */
function eventsOf(answer: Exclude<Answer, { status: number }>, index: number, maxTokens: number) {
  const given = typeof answer === "string" ? { tokens: [...encode(answer), END_TOKEN] } : answer;
  const tokens = given.tokens.slice(0, maxTokens);
  const reason = given.finish_reason ?? (tokens.at(-1) === END_TOKEN ? "stop" : "length");
  const decoder = new TextDecoder();
  return tokens.map((token, position) => {
    const logprob = given.logprobs ? given.logprobs[position] : logprobOf(token);
    const choice = {
      index,
      text: token < START_TOKEN ? decoder.decode(Uint8Array.of(token), { stream: true }) : "",
      token_ids: [token],
      logprobs: { token_logprobs: logprob === undefined ? [] : [logprob] },
      finish_reason: position === tokens.length - 1 ? reason : null,
    };
    return `data: ${JSON.stringify({ object: "text_completion", choices: [choice] })}\n\n`;
  });
}

async function trickle(replies: string[][], intervalMs: number, response: ServerResponse) {
  const longest = Math.max(...replies.map(({ length }) => length));
  for (let position = 0; position < longest && !response.destroyed; position++) {
    for (const events of replies) if (events[position]) response.write(events[position]);
    await sleep(intervalMs);
  }
}

async function complete(options: InferenceOptions, body: CompletionBody, response: ServerResponse) {
  const { answer = sortOrFail, delayMs = 0, tokenIntervalMs } = options;
  const replyStart = body.prompt.indexOf(REPLY_TOKEN);
  const prompt = decode(body.prompt.slice(0, replyStart));
  const earlier = decode(body.prompt.slice(replyStart));
  const answers = await Promise.all(
    Array.from({ length: body.n }, (_, index) =>
      answer({ prompt, earlier, index, seed: body.seed + index, model: body.model }),
    ),
  );
  const events: string[][] = [];
  for (const [index, given] of answers.entries()) {
    if (typeof given !== "string" && "status" in given) {
      return sendError(response, given.status, given.message);
    }
    events.push(eventsOf(given, index, body.max_tokens));
  }
  response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  if (delayMs > 0) await sleep(delayMs);
  if (tokenIntervalMs === undefined) response.write(events.flat().join(""));
  else await trickle(events, tokenIntervalMs, response);
  response.end("data: [DONE]\n\n");
}

export async function startInferenceServer(
  options: InferenceOptions = {},
): Promise<InferenceServer> {
  const http = createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
    const body = (await json(request).catch(() => null)) as AnyBody | null;
    const { contextLength = 128, apiKey } = server.options;
    if (body === null) return sendError(response, 400, "The body is not JSON.");
    if (request.url === "/tokenize") {
      const text = body.messages.map(({ content }) => content).join("\n");
      const tokens = [START_TOKEN, ...encode(text), REPLY_TOKEN];
      return sendJson(response, 200, {
        count: tokens.length,
        max_model_len: contextLength,
        tokens,
      });
    }
    if (request.url === "/detokenize") {
      return sendJson(response, 200, { prompt: decode(body.tokens) });
    }
    if (request.url !== "/v1/completions") return sendError(response, 404, "Not Found");
    if (apiKey && request.headers.authorization !== `Bearer ${apiKey}`) {
      return sendError(response, 401, `Unauthorized: ${request.headers.authorization}`);
    }
    if (body.prompt.length + body.max_tokens > contextLength) {
      return sendError(response, 400, `This model's maximum context length is ${contextLength}.`);
    }
    if (server.completions.push(body) > REQUESTS_KEPT) server.completions.shift();
    server.openCount++;
    response.on("close", () => server.openCount--);
    await complete(server.options, body, response);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  const server: InferenceServer = {
    url,
    policy: { kind: "vllm", urls: [url], model: "stand-in" },
    options,
    completions: [],
    openCount: 0,
    async close() {
      http.close();
      http.closeAllConnections();
    },
  };
  return server;
}
