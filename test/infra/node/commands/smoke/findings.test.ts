import { expect, it } from "vitest";
import type { Evidence, Sample } from "../../../../../infra/node/commands/smoke/evidence.ts";
import { examine } from "../../../../../infra/node/commands/smoke/findings.ts";
import type { SmokeTask } from "../../../../../infra/node/commands/smoke/tasks.ts";

function firstRowOf(dataset: string): SmokeTask {
  return { id: null, messages: [], answer: "4", metadata: { dataset, row: 0 } };
}

function sample(dataset: string, step: number, tokenVersions: number[], rewards = [1, 0]): Sample {
  const trajectories = rewards.map((reward) => ({ reward, text: "reply" }));
  return { rollout: { task: firstRowOf(dataset), trajectories }, step, tokenVersions } as never;
}

const sound = {
  tasks: [firstRowOf("a"), firstRowOf("b")],
  steps: 2,
  trained: [sample("a", 0, [0]), sample("b", 1, [7], [0, 0])],
  afterwards: sample("a", 2, [8]),
  versions: [1, 2].map((step) => ({ version: 6 + step, steps_done: step, format: "lora" })),
  metrics: [{ step: 0, learner: { logprob_gap_max: 2e-5 } }],
} as unknown as Evidence;

it("passes a sound run, and keeps the datasets' rows apart", () => {
  const { checks, datasets } = examine(sound);
  expect(checks.map(({ passed }) => passed)).toEqual([true, true, true, true]);
  expect(datasets.map(({ accuracy }) => accuracy)).toEqual([0.5, 0]);
});

it.each<[string, object]>([
  ["every task", { trained: [sample("a", 0, [0]), sample("a", 1, [7])] }],
  ["LoRA", { versions: sound.versions.map((version) => ({ ...version, format: "full" })) }],
  ["newest version", { trained: [sample("a", 0, [0]), sample("b", 1, [0])] }],
  ["newest version", { afterwards: sample("a", 2, [8, 7]) }],
  ["newest version", { afterwards: sample("a", 2, []) }],
  ["agree", { metrics: [{ step: 0, learner: { logprob_gap_max: 2e-4 } }] }],
  ["agree", { metrics: [{ step: 0, learner: {} }] }],
])("fails the check on %j, and no other (%#)", (words, fault) => {
  const failed = examine({ ...sound, ...fault }).checks.filter(({ passed }) => !passed);
  expect(failed).toEqual([{ passed: false, claim: expect.stringContaining(words) }]);
});
