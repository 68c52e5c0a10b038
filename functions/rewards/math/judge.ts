import type { MathReward } from "../../../schemas/rewards/math.ts";
import { isTruncated } from "../../../schemas/sampling.ts";
import { type Judgement, scored, unscored } from "../scorer.ts";
import type { Answer } from "./answer.ts";
import { MAX_ANSWER_CHARACTERS } from "./budget.ts";
import { mayBeEqual } from "./equal.ts";
import { answerOf, type Reply, readExpected } from "./verify.ts";

const QUOTED_CHARACTERS = 100;

function judge(expected: Answer[], reply: Reply, spec: MathReward): Judgement {
  const answer = answerOf(reply, spec.extract);
  if (answer === null) {
    const how = isTruncated(reply.finish_reason) ? "was cut off before it gave a" : "gives no";
    return scored(0, `The reply ${how} final answer. Put one in \\boxed{}.`);
  }
  const { written, readings, count } = answer;
  if (readings.length === 0) {
    return scored(0, `The final answer is over ${MAX_ANSWER_CHARACTERS} characters.`);
  }
  if (mayBeEqual(expected, readings, spec.tolerance)) return scored(1);
  const quoted = written.slice(0, QUOTED_CHARACTERS).trim();
  if (count > 1) return scored(0, `The reply gives ${count} different final answers: ${quoted}`);
  return scored(0, `The final answer is not right: ${quoted}`);
}

/** What judges the replies to a task that has this answer. */
export function judgeFor(answer: string | null, spec: MathReward): (reply: Reply) => Judgement {
  const expected = answer === null ? "is missing" : readExpected(answer);
  if (typeof expected !== "string") return (reply) => judge(expected, reply, spec);
  return () =>
    unscored(`The task's "answer" ${expected}. Give the final answer alone, such as "3/4".`);
}
