import type { PythonReward } from "../../schemas/rewards/python.ts";
import { judgementOf, suiteScorer } from "./sandbox/suite.ts";
import { type RewardKind, unscored } from "./scorer.ts";

/** 1 if the reply's code passes all of the task's tests. */
export const python: RewardKind<PythonReward> = {
  needs: () => ["python"],
  open: ({ platform: { sandboxes } }, spec) =>
    suiteScorer(spec, async (suite, signal) => {
      if (!sandboxes.python) return unscored("This runtime has no Python sandbox.");
      return judgementOf(await sandboxes.python.run(suite, signal), suite);
    }),
};
