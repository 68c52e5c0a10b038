// Each statistic against its definition, worked out by brute force.
import fc from "fast-check";
import { expect, test } from "vitest";
import { auc, aucWithinRollouts } from "../../../../functions/rewards/audit/auc.ts";
import { bestOfK, defaultKs } from "../../../../functions/rewards/audit/best-of-k.ts";
import { calibrationError } from "../../../../functions/rewards/audit/calibration.ts";
import { aucLengthControlled } from "../../../../functions/rewards/audit/length-control.ts";
import type { Sample } from "../../../../functions/rewards/audit/sample.ts";
import { seededRandom } from "../../../../schemas/random.ts";

const sample = fc.record({
  rolloutId: fc.constant(""),
  score: fc.nat(20).map((twentieths) => twentieths / 20),
  isSuccess: fc.boolean(),
  length: fc.nat(40),
});
const samples = fc.array(sample, { maxLength: 250, size: "max" });
const rollouts = fc.array(fc.array(sample, { minLength: 1, maxLength: 7 }), { maxLength: 5 });

const forAll = (arbitrary, check) => fc.assert(fc.property(arbitrary, check), { seed: 1 });
const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
const mean = (values: number[]) => (values.length > 0 ? sum(values) / values.length : null);
const near = (value: number | null) => (value === null ? null : expect.closeTo(value, 10));
const rateOf = (group: Sample[]) => mean(group.map(({ isSuccess }) => Number(isSuccess)));

function pairsOf(group: Sample[]) {
  const failures = group.filter(({ isSuccess }) => !isSuccess);
  return group
    .filter(({ isSuccess }) => isSuccess)
    .flatMap((success) =>
      failures.map((failure) => ({
        win: (1 + Math.sign(success.score - failure.score)) / 2,
        side: Math.sign(success.length - failure.length),
      })),
    );
}
const meanWin = (pairs) => mean(pairs.map(({ win }) => win));

function subsetsOf<T>(items: T[], k: number): T[][] {
  if (k === 0) return [[]];
  return items.flatMap((item, index) =>
    subsetsOf(items.slice(index + 1), k - 1).map((rest) => [item, ...rest]),
  );
}

function expectFigure({ value, reason }, expected: number | null) {
  expect(value).toEqual(near(expected));
  expect(reason === null).toBe(expected !== null);
}

test("AUC is the mean over all pairs", () => {
  forAll(samples, (all) => expectFigure(auc(all), meanWin(pairsOf(all))));
  forAll(rollouts, (all) => expectFigure(aucWithinRollouts(all), meanWin(all.flatMap(pairsOf))));
});

test("best-of-k is the mean over all subsets, with ties shared", () => {
  const bestOf = (subset: Sample[]) =>
    subset.filter(({ score }) => subset.every((other) => other.score <= score));
  forAll(fc.tuple(rollouts, fc.integer({ min: 1, max: 7 })), ([all, k]) => {
    const large = all.filter(({ length }) => length >= k);
    const overSubsets = (measure) =>
      near(mean(large.map((rollout) => mean(subsetsOf(rollout, k).map(measure)))));
    expect(bestOfK(all, k)).toEqual({
      k,
      rollouts: large.length,
      accuracy: overSubsets((subset) => rateOf(bestOf(subset))),
      random: overSubsets(rateOf),
      oracle: overSubsets((subset) => Number(rateOf(subset) > 0)),
      reason: large.length > 0 ? null : expect.stringContaining(`${k} or more`),
    });
  });
});

test("best-of-k stays exact where the binomials overflow", () => {
  const rollout = Array.from({ length: 1024 }, (_, score) => ({ score, isSuccess: score > 1022 }));
  expect(bestOfK([rollout], 512)).toMatchObject({ accuracy: near(0.5), oracle: near(0.5) });
  expect(defaultKs([rollout.slice(0, 12), rollout.slice(0, 3)])).toEqual([2, 4, 8, 12]);
});

test("the calibration error is the sum over ten equal bins", () => {
  forAll(samples, (all) => {
    const binOf = ({ score }) => Math.min(Math.round(score * 20) >> 1, 9);
    const bins = [...Array(10).keys()].map((bin) => all.filter((one) => binOf(one) === bin));
    const gaps = bins.map((bin) => Math.abs(sum(bin.map((one) => one.score - one.isSuccess))));
    const figure = calibrationError(all);
    expectFigure(figure, all.length > 0 ? sum(gaps) / all.length : null);
    expect(sum(figure.bins.map(({ count }) => count))).toBe(all.length);
  });
  expect(calibrationError([{ score: 1.5 }]).reason).toContain("not probabilities");
});

test("with length controlled, pairs come from one band and both sides weigh the same", () => {
  forAll(samples, (all) => {
    const count = Math.min(10, Math.max(1, Math.floor(all.length / 20)));
    const bandOf = ({ length }) =>
      Math.floor((count * all.filter((other) => other.length < length).length) / all.length);
    const bands = all.map(bandOf);
    let [wins, weight] = [0, 0];
    for (let band = 0; band < count; band++) {
      const pairs = pairsOf(all.filter((_, index) => bands[index] === band));
      const sizes = [-1, 0, 1].map((side) => pairs.filter((pair) => pair.side === side).length);
      for (const { win, side } of pairs) {
        const share = side === 0 ? 1 : Math.min(sizes[0], sizes[2]) / sizes[side + 1];
        wins += share * win;
        weight += share;
      }
    }
    expectFigure(aucLengthControlled(all), weight > 0 ? wins / weight : null);
  });
});

test("a reward that only measures length loses all its credit, and a true one keeps it", () => {
  const random = seededRandom(1);
  const confounded = Array.from({ length: 2000 }, () => {
    const isSuccess = random() < 0.5;
    return { isSuccess, length: Math.floor(500 * random()) + (isSuccess ? 300 : 0) };
  });
  const scoredBy = (scoreOf) => confounded.map((one) => ({ ...one, score: scoreOf(one) }));
  expect(auc(scoredBy(({ length }) => length)).value).toBeGreaterThan(0.9);
  expectFigure(aucLengthControlled(scoredBy(({ length }) => length)), 0.5);
  expectFigure(aucLengthControlled(scoredBy(({ length }) => -length)), 0.5);
  expectFigure(aucLengthControlled(scoredBy(({ isSuccess }) => Number(isSuccess))), 1);
});
