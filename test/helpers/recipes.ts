import { sample } from "../../functions/recipes/effects.ts";
import { PRESETS } from "../../functions/recipes/presets.ts";
import type { Preset, Recipe } from "../../functions/recipes/recipe.ts";

/** grpo with some of its parts replaced. */
export function presetWith(parts: Partial<Recipe>): Preset {
  const grpo = PRESETS.get("grpo");
  return { ...grpo, compose: (options) => ({ ...grpo.compose(options), ...parts }) };
}

/** A plan that samples one reply to `content`. */
export function ask(content: string, options: object = {}) {
  return sample({ messages: [{ role: "user", content }], n: 1, ...options });
}
