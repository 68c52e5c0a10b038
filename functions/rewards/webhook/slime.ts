// slime's remote reward model (--rm-url): the reply is the reward, or an object that holds it.
import { z } from "zod";
import { validate } from "../../../schemas/validate.ts";
import { RewardValue } from "../../../schemas/webhook.ts";
import { scored, unscored } from "../scorer.ts";
import { metricsOf, type Protocol, REPLY } from "./protocol.ts";

const Fields = z.record(z.string(), z.unknown());

/** Python's graders often return a boolean, which is a number there. */
function numberOf(value: unknown, source: string): number {
  return typeof value === "boolean" ? Number(value) : validate(RewardValue, value, source);
}

export const slime: Protocol = {
  isSingle: true,

  request({ task: { messages, answer }, trajectories }) {
    const [first] = messages;
    const prompt = messages.length === 1 && first?.role === "user" ? first.content : messages;
    return { prompt, response: trajectories[0]?.text, label: answer };
  },

  read(reply, _, { reward_key }) {
    const fields = Fields.safeParse(reply).data;
    if (fields === undefined) return [scored(numberOf(reply, REPLY))];
    const key = reward_key ?? ["reward", "score"].find((name) => name in fields);
    if (key === undefined) {
      return [unscored(`${REPLY} has no "reward" or "score". Put the reward with a reward_key.`)];
    }
    const { [key]: value, ...others } = fields;
    return [scored(numberOf(value, `The reply's "${key}"`), null, metricsOf(others))];
  },
};
