import type { StepReport } from "../../../../learner/learn.ts";
import { percent, secondsSoFar } from "../format.ts";
import type { Findings } from "./findings.ts";

const EXCERPT_LENGTH = 160;

/** Quoted, so that a reply cannot send control codes to the terminal. */
function excerpt(text: string): string {
  return JSON.stringify(text.length > EXCERPT_LENGTH ? `${text.slice(0, EXCERPT_LENGTH)}…` : text);
}

export function printStep({ stepsDone, version, meanReward, metrics }: StepReport): void {
  const figures = [
    `reward ${meanReward.toFixed(2)}`,
    `gradient norm ${metrics.grad_norm?.toFixed(3)}`,
    `log-probability gap ${metrics.logprob_gap_max?.toExponential(1)}`,
    `published version ${version}`,
  ];
  console.log(`Step ${stepsDone - 1}: ${figures.join(", ")} (${Math.round(secondsSoFar())} s)`);
}

export function printFindings({ datasets, checks }: Findings): void {
  for (const { name, tasks, accuracy, examples } of datasets) {
    console.log(`\n${name}: ${tasks} tasks, ${percent(accuracy)} of replies correct`);
    for (const { question, answer, reply, reward } of examples) {
      console.log(`  ${excerpt(question)}, expecting ${excerpt(answer)}`);
      console.log(`    ${reward === 1 ? "right" : "wrong"}: ${excerpt(reply)}`);
    }
  }
  console.log();
  for (const { passed, claim } of checks) console.log(`${passed ? "ok    " : "FAILED"} ${claim}`);
}
