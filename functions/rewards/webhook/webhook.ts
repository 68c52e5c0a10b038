import { newId } from "../../../schemas/ids.ts";
import { Problem } from "../../../schemas/problem.ts";
import type { WebhookReward } from "../../../schemas/rewards/webhook.ts";
import { sleep } from "../../../schemas/time.ts";
import { sha256Of } from "../../hash.ts";
import type { Context } from "../../platform.ts";
import { allEnded } from "../../rollout/job.ts";
import { SecretError } from "../../secrets.ts";
import {
  type Judgement,
  type RewardContext,
  type RewardKind,
  scoringKey,
  unscored,
} from "../scorer.ts";
import { afterFailure, callWebhook, DeliveryFailed } from "./call.ts";
import { deliver, type Errand } from "./deliver.ts";
import { nemoGym } from "./nemo-gym.ts";
import { type Protocol, parseReply } from "./protocol.ts";
import { rollyard } from "./rollyard.ts";
import { openSecrets } from "./secrets.ts";
import { slime } from "./slime.ts";

const PROTOCOLS: Record<WebhookReward["protocol"], Protocol> = {
  rollyard,
  slime,
  "nemo-gym": nemoGym,
};

/** How long a request that tries a reward out is kept waiting for another attempt. */
const TRIAL_SECONDS = 15;

/** For a request that waits: nothing is stored, so there is no callback, log or circuit. */
async function tryOut(context: Context, { target, protocol, request }: Errand): Promise<string> {
  const { signal } = request;
  const body = JSON.stringify(
    protocol.request(request, { timestamp: new Date(), callbackUrl: null }),
  );
  const message = { id: newId("msg"), body };
  const deadline = Date.now() + TRIAL_SECONDS * 1000;
  let failures = 0;
  while (Date.now() < deadline) {
    signal.throwIfAborted();
    const call = await callWebhook(context, target, message, { canCallBack: false, signal });
    if (call?.kind === "answered") return call.reply;
    if (call?.kind !== "failed") continue;
    const { why, retryInSeconds } = afterFailure(target.spec, call, ++failures);
    if (retryInSeconds === null || Date.now() + retryInSeconds * 1000 >= deadline) {
      throw new DeliveryFailed(why);
    }
    await sleep(retryInSeconds * 1000, signal);
  }
  throw new DeliveryFailed("The webhook has max_concurrency calls in flight. Try again later.");
}

async function ask(context: RewardContext, errand: Errand): Promise<Judgement[]> {
  const { protocol, request, target } = errand;
  try {
    const reply = await (context.job
      ? deliver(context, context.job, errand)
      : tryOut(context, errand));
    return protocol.read(parseReply(reply), request, target.spec);
  } catch (error) {
    const isFinal = [DeliveryFailed, Problem, SecretError].some((kind) => error instanceof kind);
    if (!isFinal) throw error;
    return request.trajectories.map(() => unscored((error as Error).message));
  }
}

async function askForEach(context: RewardContext, errand: Errand): Promise<Judgement[]> {
  const asking = errand.request.trajectories.map((trajectory) => {
    const request = { ...errand.request, trajectories: [trajectory] };
    const askOne = (): Promise<Judgement[]> => ask(context, { ...errand, request });
    return (
      context.job?.remember(`${scoringKey(errand.reward, [trajectory])} alone`, askOne) ?? askOne()
    );
  });
  return (await allEnded(asking)).flat();
}

export const webhook: RewardKind<WebhookReward> = {
  async open(context, spec, reward) {
    const secrets = await openSecrets(context, reward);
    const target = { spec, secrets, endpoint: sha256Of(spec.url) };
    const protocol = PROTOCOLS[spec.protocol];
    return (request) =>
      (protocol.isSingle ? askForEach : ask)(context, { reward, target, protocol, request });
  },
};
