import { expect, test } from "vitest";
import { withoutReasoning } from "../../../functions/rewards/reply.ts";

test.each([
  ["no reasoning", " 12 ", " 12 "],
  ["a whole block", "<think>3*4\n=12</think>\n\n12", "12"],
  ["a block that the prompt opened", "3*4=12</think>12", "12"],
  ["several blocks", "<think>a</think>11<thinking>b</thinking>12", "12"],
  ["a block that was cut off", "<think>it may be 12", ""],
  ["a second block that was cut off", "a</think>11<think>or 12", "11"],
])("a reply with %s", (_, reply, rest) => {
  expect(withoutReasoning(reply)).toBe(rest);
});
