import {
  type Scorer,
  type WebhookDefinition,
  withRewardWebhook,
} from "../../../infra/node/commands/reward-webhook.ts";
import type { Defer } from "./cleanup.ts";

export function serveReward(defer: Defer, score: Scorer): Promise<WebhookDefinition> {
  return new Promise((onListening, reject) => {
    const serveUntilCleanup = (definition: WebhookDefinition): Promise<void> => {
      onListening(definition);
      return new Promise((stop) => defer(stop));
    };
    withRewardWebhook(score, serveUntilCleanup).catch(reject);
  });
}
