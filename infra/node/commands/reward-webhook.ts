import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { messageOf } from "../../../schemas/problem.ts";
import type { RewardRequested, WebhookScore } from "../../../schemas/webhook.ts";

export type Scorer = (request: RewardRequested["data"]) => WebhookScore[];

/** The body of `PUT /v1/rewards/{name}`. */
export interface WebhookDefinition {
  kind: "webhook";
  url: string;
  secret: string;
}

/** Serves `score` on loopback for as long as `use` runs. It answers only signed requests. */
export async function withRewardWebhook<T>(
  score: Scorer,
  use: (definition: WebhookDefinition) => Promise<T>,
): Promise<T> {
  const secret = `whsec_${randomBytes(24).toString("base64")}`;
  const verifier = new Webhook(secret);

  const answer = async (request: IncomingMessage): Promise<[number, object]> => {
    try {
      const headers = request.headers as Record<string, string>;
      const { data } = verifier.verify(await text(request), headers) as RewardRequested;
      return [200, { scores: score(data) }];
    } catch (error) {
      return [error instanceof WebhookVerificationError ? 401 : 500, { error: messageOf(error) }];
    }
  };
  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });

  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const { port } = server.address() as AddressInfo;
    return await use({ kind: "webhook", url: `http://127.0.0.1:${port}/score`, secret });
  } finally {
    server.close();
    server.closeAllConnections();
  }
}
