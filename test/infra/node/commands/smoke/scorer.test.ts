import { expect, it } from "vitest";
import { isCorrect } from "../../../../../infra/node/commands/smoke/scorer.ts";

it.each([
  ["It is in lisbon, I think.", "Lisbon"],
  ["Ada  Lovelace wrote it", "Ada Lovelace"],
  ["3 + 4 = 7, so $1,200.00.", "1200"],
  ["1200", "1,200"],
  ["**58**", "58"],
  ["\\text{58}", "58"],
  ["It falls to -4", "-4"],
  ["pages 3-4", "4"],
])("accepts %j for %j", (reply, answer) => {
  expect(isCorrect(reply, answer)).toBe(true);
});

it.each([
  ["I cannot say", "no"],
  ["7, then 9", "7"],
  ["170", "17"],
  ["4", "-4"],
  ["47", "4,7"],
  ["4,7", "47"],
  ["11", "{2, 5, 11}"],
  ["4x-y+9=0", "2x+5y-7=0"],
  ["123", "0123"],
  ["0.00000000002", "0.00000000001"],
  ["", "0"],
])("rejects %j for %j", (reply, answer) => {
  expect(isCorrect(reply, answer)).toBe(false);
});
