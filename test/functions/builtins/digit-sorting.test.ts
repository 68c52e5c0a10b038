import { expect, test } from "vitest";
import { digitSortingTasks } from "../../../functions/builtins/digit-sorting.ts";

test("prompts are distinct within and across the splits, at their largest too", () => {
  const tasks = [...digitSortingTasks("train", 32_000), ...digitSortingTasks("held-out", 4000)];
  expect(new Set(tasks.map(({ prompt }) => prompt)).size).toBe(36_000);
});

test("lengths are evenly mixed, and each answer is its prompt in order", () => {
  const tasks = digitSortingTasks("held-out", 480);
  for (const length of [4, 6, 8, 10]) {
    expect(tasks.filter(({ prompt }) => prompt.length === length)).toHaveLength(120);
  }
  for (const { prompt, answer } of tasks) {
    expect([...answer].map(Number)).toEqual([...prompt].map(Number).sort((a, b) => a - b));
  }
});

test("a shorter list is the start of a longer one", () => {
  expect(digitSortingTasks("train", 10)).toEqual(digitSortingTasks("train", 50).slice(0, 10));
});

test("more tasks than there are is refused", () => {
  expect(() => digitSortingTasks("held-out", 1e6)).toThrow("up to 4000 tasks");
});
