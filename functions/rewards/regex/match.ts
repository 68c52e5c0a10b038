import type { RegexReward } from "../../../schemas/rewards/regex.ts";
import type { JobHost } from "../sandbox/jobs.ts";
import { type Judgement, scored, unscored } from "../scorer.ts";
import { compilePattern, MAX_STEPS_WITHOUT_THREAD } from "./pattern.ts";

export interface RegexJob extends RegexReward {
  text: string;
}

export function matchReply(job: RegexJob, host: JobHost): Judgement {
  const pattern = compilePattern(job.pattern, job.flags);
  if (!host.isThread && pattern.cost * job.text.length > MAX_STEPS_WITHOUT_THREAD) {
    return unscored("The reply is too long for this pattern on this runtime. Score it on Node.");
  }
  // Whether it would have matched is not known, so that is no 0.
  const late = `The pattern timed out after ${job.timeout_seconds} s. Simplify its repetitions.`;
  host.allow(job.timeout_seconds, unscored(late));
  return pattern.test(job.text) ? scored(1) : scored(0, "The reply does not match the pattern.");
}
