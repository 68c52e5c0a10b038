import type { JavaScriptReward } from "../../schemas/rewards/javascript.ts";
import { suiteScorer } from "./sandbox/suite.ts";
import type { RewardKind } from "./scorer.ts";

/** 1 if the reply's code passes all of the task's tests. */
export const javascript: RewardKind<JavaScriptReward> = {
  open: ({ platform }, spec) =>
    suiteScorer(spec, (suite, signal) =>
      platform.sandboxes.run({ kind: "javascript", suite, maxSteps: spec.max_steps }, signal),
    ),
};
