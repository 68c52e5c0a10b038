import { expect, it } from "vitest";
import { scoreSorting, shuffleScores } from "../../../../../infra/node/commands/demo/scorer.ts";
import type { RewardRequested } from "../../../../../schemas/webhook.ts";

function request(answer: string, replies: string[]): RewardRequested["data"] {
  return {
    rollout_id: "rollout",
    callback_url: null,
    task: { id: null, messages: [], answer, metadata: {} },
    trajectories: replies.map((text) => ({ id: text, text, messages: [], finish_reason: "stop" })),
  };
}

it("rewards only the exact digits", () => {
  const scores = scoreSorting(request("0123", ["0123", "123", "01233", ""]));
  expect(scores.map(({ score }) => score)).toEqual([1, 0, 0, 0]);
});

it("keeps a group's total when it shuffles, and leaves the right reply no better off", () => {
  const control = shuffleScores(scoreSorting, 1);
  const groups = Array.from({ length: 1000 }, (_, task) =>
    control(request(`${task}`, [`${task}`, "a", "b", "c"])).map(({ score }) => score),
  );
  expect(new Set(groups.map((scores) => scores.toSorted().join()))).toEqual(new Set(["0,0,0,1"]));
  expect(groups.filter(([first]) => first === 1).length / groups.length).toBeCloseTo(0.25, 1);
});
