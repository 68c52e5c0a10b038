import { expect, it } from "vitest";
import { loraOptionsOf, stepOptionsAt, withDefaults } from "../../learner/settings.ts";

it("trains every weight up to ten million parameters, and an adapter above", () => {
  expect(loraOptionsOf(withDefaults({}, 10_000_000))).toBeNull();
  expect(loraOptionsOf(withDefaults({}, 10_000_001))).toEqual({ rank: 16, alpha: 32 });
});

it("fits what is left out to what is given", () => {
  const adapter = withDefaults({ lora_rank: 4, warmup_steps: 0 }, 1e9);
  expect(adapter).toMatchObject({ lora_alpha: 8, warmup_steps: 0 });
  expect(withDefaults({ method: "full" }, 1e9).learning_rate).toBeLessThan(adapter.learning_rate);
});

it.each([
  [4, [0.25, 0.5, 0.75, 1, 1]],
  [0, [1, 1, 1, 1, 1]],
])("warms up over %i steps", (warmup_steps, rates) => {
  const settings = withDefaults({ learning_rate: 1, warmup_steps }, 1);
  expect(rates.map((_, step) => stepOptionsAt(step, settings).learningRate)).toEqual(rates);
});
