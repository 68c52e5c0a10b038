// A round-robin load balancer that shows what passes through it, and can spring a fault at an
// exact point of a call.
import { once } from "node:events";
import {
  Agent,
  createServer,
  type IncomingMessage,
  request,
  type Server,
  type ServerResponse,
} from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { sleep } from "../../../schemas/time.ts";

const TARGET_POLL_MS = 50;

export interface Call {
  method: string;
  /** Without the query. */
  path: string;
  body: Buffer;
}

export interface RoutedCall extends Call {
  /** The URL of the server that gets it. */
  target: string;
}

export interface Answer {
  status: number;
  body: Buffer;
}

/**
 * `held`: the call waits until the trap has sprung, and then goes on.
 * `reading`: the caller has part of the answer, and never gets the rest.
 * `answered`: the server has answered in full, and the caller never hears it.
 */
export type Moment = "held" | "reading" | "answered";

interface Trap {
  moment: Moment;
  matches(call: Call): boolean;
  spring(call: RoutedCall): Promise<void>;
}

export function jsonOf<T>({ body }: Call | Answer): T {
  return JSON.parse(body.toString());
}

export class Gateway {
  readonly #targets: () => string[];
  readonly #server: Server;
  readonly #agent = new Agent({ keepAlive: true });
  readonly #gates: ((call: Call) => unknown)[] = [];
  readonly #observers: ((call: Call, answer: Answer) => void)[] = [];
  readonly #traps = new Set<Trap>();
  #turn = 0;

  private constructor(targets: () => string[]) {
    this.#targets = targets;
    this.#server = createServer({ keepAliveTimeout: 600_000 }, (incoming, outgoing) => {
      this.#relay(incoming, outgoing).then(
        (seen) => this.#notify(seen),
        () => outgoing.destroy(),
      );
    });
  }

  /** `targets` gives the servers that are up. While there is none, calls wait. */
  static async open(targets: () => string[]): Promise<Gateway> {
    const gateway = new Gateway(targets);
    await once(gateway.#server.listen(0, "127.0.0.1"), "listening");
    return gateway;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Every call waits for what `gate` returns. */
  beforeCall(gate: (call: Call) => unknown): void {
    this.#gates.push(gate);
  }

  /** Sees every complete answer, also one that is kept from its caller. */
  onAnswer(observer: (call: Call, answer: Answer) => void): void {
    this.#observers.push(observer);
  }

  /** Runs `spring` once, at that moment of the next call that matches, and gives its result. */
  trap<T>(
    moment: Moment,
    matches: (call: Call) => boolean,
    spring: (call: RoutedCall) => T | Promise<T>,
  ): Promise<T> {
    return new Promise((resolve, reject) => {
      const run = async (call: RoutedCall): Promise<T> => spring(call);
      this.#traps.add({ moment, matches, spring: (call) => run(call).then(resolve, reject) });
    });
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
    this.#agent.destroy();
  }

  #notify(seen: [Call, Answer] | undefined): void {
    if (seen) for (const observer of this.#observers) observer(...seen);
  }

  #takeTrap(moment: Moment, call: Call): Trap | undefined {
    const trap = [...this.#traps].find((each) => each.moment === moment && each.matches(call));
    if (trap) this.#traps.delete(trap);
    return trap;
  }

  async #nextTarget(callerLeft: AbortSignal): Promise<string> {
    for (;;) {
      callerLeft.throwIfAborted();
      const targets = this.#targets();
      const target = targets[this.#turn++ % targets.length];
      if (target !== undefined) return target;
      await sleep(TARGET_POLL_MS);
    }
  }

  async #relay(
    incoming: IncomingMessage,
    outgoing: ServerResponse,
  ): Promise<[Call, Answer] | undefined> {
    const callerLeft = new AbortController();
    outgoing.on("close", () => {
      if (!outgoing.writableEnded) callerLeft.abort();
    });
    const { method = "GET", url = "/", headers } = incoming;
    const body = await buffer(incoming);
    const unrouted = { method, path: url.replace(/\?.*/, ""), body };
    for (const gate of this.#gates) await gate(unrouted);
    const target = await this.#nextTarget(callerLeft.signal);
    const call = { ...unrouted, target };
    await this.#takeTrap("held", call)?.spring(call);

    const options = { method, headers, agent: this.#agent, signal: callerLeft.signal };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(target + url, options, resolve)
        .on("error", reject)
        .end(body);
    });
    const status = response.statusCode ?? 0;
    const isSuccess = status < 300 && status !== 204;

    const midRead = isSuccess ? this.#takeTrap("reading", call) : undefined;
    if (midRead) {
      await once(response, "readable").catch(() => {});
      const start: Buffer = response.read() ?? Buffer.alloc(0);
      outgoing.writeHead(status, response.headers).write(start.subarray(0, start.length / 2));
      await midRead.spring(call);
      outgoing.destroy();
      return undefined;
    }

    const answer = { status, body: await buffer(response) };
    const unheard = isSuccess ? this.#takeTrap("answered", call) : undefined;
    if (!unheard) {
      outgoing.writeHead(status, response.headers).end(answer.body);
      return [call, answer];
    }
    this.#notify([call, answer]);
    await unheard.spring(call);
    outgoing.destroy();
    return undefined;
  }
}
