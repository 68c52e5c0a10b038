import { expect, test } from "vitest";
import { readVerdicts } from "../../../../functions/rewards/judge/verdict.ts";

const LABEL = "Score-abc123";
const read = (text: string) => readVerdicts(text, [LABEL], 10)[0];

test.each([
  [`${LABEL}: 7`, 0.7],
  [`${LABEL}: 0`, 0],
  [`Fine. **${LABEL}:** **7.5**.\r\n`, 0.75],
  [`\`score-ABC123 = 10/10\``, 1],
  [`${LABEL}: 7 out of 10 (one slip)`, 0.7],
  [`${LABEL}: 2\nOn reflection:\n${LABEL}: 4\nThank you.`, 0.4],
  [`<think>${LABEL}: 9</think>${LABEL}: 3`, 0.3],
])("%j scores %d", (text, score) => {
  expect(read(text)).toMatchObject({ score, error: null });
});

test.each([
  ["", "wrote no line"],
  ["Score: 7", "It said: Score: 7"],
  ["Score-abc124: 7", "wrote no line"],
  [`<think>${LABEL}: 9</think>I cannot say.`, "wrote no line"],
  [`${LABEL}: 11`, "11, which is not from 0 to 10"],
  [`${LABEL}: -1`, "-1, which is not from 0 to 10"],
  ...["N", "", "7 or 8", "7-8", "7,5", "1e1", "4/5", "7%", "NaN"].map((stated) => [
    `${LABEL}: ${stated}`,
    "not a number out of 10",
  ]),
  [`${LABEL}7`, "not a number out of 10"],
])("%j is unscored", (text, cause) => {
  expect(read(text)).toMatchObject({ score: null, error: expect.stringContaining(cause) });
});

test("the feedback is the judge's reasons, or else its thinking", () => {
  expect(read(`<think>Hm.</think>Too terse.\n**${LABEL}: 3**`).feedback).toBe("Too terse.");
  expect(read(`<think>Hm.</think>${LABEL}: 3`).feedback).toBe("Hm.");
  expect(read(`${LABEL}: 3`).feedback).toBeNull();
});

test("in a list each verdict goes to its own label, and a bad one voids only itself", () => {
  const labels = [1, 2, 3, 11].map((number) => `Score-${number}-abc123`);
  const text = "Score-11-abc123: 1\nScore-1-abc123: 4\nScore-2-abc123: 5";
  expect(readVerdicts(text, labels, 4).map(({ score }) => score)).toEqual([1, null, null, 0.25]);
});
