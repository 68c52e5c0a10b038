import fc from "fast-check";
import { expect, test } from "vitest";
import { shuffledEpochs } from "../../../functions/recipes/control/shuffled-epochs.ts";
import { dropFlat } from "../../../functions/recipes/filter/drop-flat.ts";
import { groupNormalize } from "../../../functions/recipes/filter/group-normalize.ts";
import { overlongPenalty } from "../../../functions/recipes/filter/overlong-penalty.ts";

const groupOf = (rewards) => rewards.map((reward) => ({ reward, advantage: 0, masked: false }));
const advantagesOf = (rewards) =>
  groupNormalize.apply(groupOf(rewards)).map(({ advantage }) => advantage);

test("advantages sum to 0, keep the rewards' order, and ignore a shift", () => {
  const groups = fc.array(fc.integer({ min: -50, max: 50 }), { minLength: 1 });
  const property = fc.property(groups, fc.integer({ min: -1000, max: 1000 }), (unsorted, shift) => {
    const rewards = unsorted.toSorted((a, b) => a - b);
    const advantages = advantagesOf(rewards);

    expect(advantages.reduce((sum, value) => sum + value)).toBeCloseTo(0, 9);
    expect(advantages).toEqual(advantages.toSorted((a, b) => a - b));
    expect(advantagesOf(rewards.map((reward) => reward + shift))).toEqual(
      advantages.map((value) => expect.closeTo(value, 9)),
    );
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  [[1, 1], 0],
  [[1, 1, 0], 3],
  [[1], 1],
  [[], 0],
])("drop-flat keeps of %j %i", (rewards, kept) => {
  expect(dropFlat.apply(groupOf(rewards))).toHaveLength(kept);
});

test.each([
  [16_384, 20_480, 0.2, 1],
  [18_432, 20_480, 0.2, 0.5],
  [20_480, 20_480, 0.2, 0],
  [20_480, 20_480, 0, 1],
  [20_480, undefined, 0.2, 1],
])(
  "at %i of %s tokens, a buffer of %d leaves a reward of %d",
  (length, max_tokens, bufferFraction, left) => {
    const spans = [
      { role: "context", length: 500 },
      { role: "policy", length },
    ];
    const trajectory = { sequences: [{ spans, sampling: { max_tokens } }] };
    const [shaped] = overlongPenalty({ bufferFraction, penalty: 1 }).apply([
      { trajectory, reward: 1 },
    ]);
    expect(shaped.reward).toBe(left);
  },
);

function epochOf(epoch: number, taskCount: number, seed: number) {
  const draw = (index) => shuffledEpochs.draw(epoch * taskCount + index, { taskCount, n: 1, seed });
  return Array.from({ length: taskCount }, (_, index) => draw(index).taskIndex);
}

test("an epoch of any size draws each task once", () => {
  const sizes = fc.integer({ min: 1, max: 300 });
  const property = fc.property(fc.nat(), sizes, fc.maxSafeNat(), (epoch, size, seed) => {
    expect(epochOf(epoch, size, seed).sort((a, b) => a - b)).toEqual([...Array(size).keys()]);
  });
  fc.assert(property, { seed: 1 });
});

test("the order never changes, because a stored run holds only its position", () => {
  expect([epochOf(0, 10, 1).join(""), epochOf(1, 10, 1).join("")]).toMatchInlineSnapshot(`
    [
      "0175496823",
      "6521409837",
    ]
  `);
});
