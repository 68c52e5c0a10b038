import { sample } from "../effects.ts";
import type { GeneratePart } from "../recipe.ts";

/** `n` replies to the task, as one group. */
export const independent: GeneratePart = {
  name: "independent",
  *plan({ task, n }) {
    return [yield* sample({ messages: task.messages, n })];
  },
};
