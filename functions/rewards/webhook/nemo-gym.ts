// The /verify route of a NeMo Gym resources server, which speaks the OpenAI Responses shape.
import { z } from "zod";
import { validate } from "../../../schemas/validate.ts";
import { RewardValue } from "../../../schemas/webhook.ts";
import { type Candidate, scored, unscored } from "../scorer.ts";
import { metricsOf, type Protocol, REPLY } from "./protocol.ts";

const Verified = z.object({
  reward: RewardValue,
  reward_components: z.record(z.string(), z.unknown()).nullish(),
  _ng_failure_class: z.string().nullish(),
  _ng_failure_judge_error: z.unknown().optional(),
});

function responseOf({ id, text, finish_reason }: Candidate, timestamp: Date): object {
  const status = finish_reason === "stop" ? "completed" : "incomplete";
  const content = [{ type: "output_text", text, annotations: [] }];
  return {
    id: `resp_${id}`,
    object: "response",
    created_at: Math.floor(timestamp.getTime() / 1000),
    model: "rollyard",
    output: [{ type: "message", id: `msg_${id}`, role: "assistant", status, content }],
    parallel_tool_calls: false,
    tool_choice: "none",
    tools: [],
  };
}

export const nemoGym: Protocol = {
  isSingle: true,

  request: ({ task, trajectories }, { timestamp }) => ({
    question: task.messages.findLast(({ role }) => role === "user")?.content,
    expected_answer: task.answer ?? undefined,
    responses_create_params: { input: task.messages },
    // A server's own fields are at the top of its dataset's rows, and so in a task's metadata.
    ...task.metadata,
    response: responseOf(trajectories[0] as Candidate, timestamp),
  }),

  read(reply) {
    const verified = validate(Verified, reply, REPLY);
    // It reports an outage of its judge as a reward of 0.
    if (verified._ng_failure_class) {
      const detail = JSON.stringify(verified._ng_failure_judge_error) ?? "no detail";
      return [unscored(`The verifier reported ${verified._ng_failure_class}: ${detail}.`)];
    }
    return [scored(verified.reward, null, metricsOf(verified.reward_components))];
  },
};
