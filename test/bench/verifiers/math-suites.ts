import { type MathCase, OWN_CASES } from "../../functions/rewards/math/cases.ts";
import { readJsonLines } from "./data.ts";

const GSM8K_MODELS = [
  "6b_finetuning",
  "6b_verification",
  "175b_finetuning",
  "175b_verification",
] as const;

type Gsm8kRow = { ground_truth: string } & Record<
  (typeof GSM8K_MODELS)[number],
  { solution: string; is_correct: boolean }
>;

async function gsm8k(): Promise<MathCase[]> {
  const rows = await readJsonLines<Gsm8kRow>("gsm8k/example_model_solutions.jsonl");
  return rows.flatMap((row) => {
    const gold = row.ground_truth.split("A:").at(-1)?.trim() ?? "";
    return GSM8K_MODELS.map((model) => ({
      gold,
      response: row[model].solution,
      correct: row[model].is_correct,
    }));
  });
}

export async function mathSuites() {
  const problems = await readJsonLines<{ answer: string; solution: string }>("math500/test.jsonl");
  /** That of the next problem whose answer is written differently. */
  const otherAnswer = (index: number): string =>
    [...problems.slice(index), ...problems].find(({ answer }) => answer !== problems[index]?.answer)
      ?.answer ?? "";
  return {
    gsm8k: await gsm8k(),
    math500Own: problems.map(({ answer, solution }) => ({
      gold: answer,
      response: solution,
      correct: true,
    })),
    math500Other: problems.map(({ solution }, index) => ({
      gold: otherAnswer(index),
      response: solution,
      correct: false,
    })),
    mathCases: await readJsonLines<MathCase>("math-cases.jsonl"),
    ownCases: OWN_CASES,
  } satisfies Record<string, MathCase[]>;
}
