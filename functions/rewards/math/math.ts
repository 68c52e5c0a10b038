import type { MathReward } from "../../../schemas/rewards/math.ts";
import type { RewardKind } from "../scorer.ts";
import { mapWithPauses } from "./pauses.ts";

export const math: RewardKind<MathReward> = {
  async open(_, spec) {
    const { judgeFor } = await import("./judge.ts");
    return ({ task, trajectories, signal }) =>
      mapWithPauses(trajectories, judgeFor(task.answer, spec), signal);
  },
};
