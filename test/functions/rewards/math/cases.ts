import { readFileSync } from "node:fs";

export interface MathCase {
  gold: string;
  response: string;
  correct: boolean;
}

function casesIn(file: string, toReply: (written: string) => string): MathCase[] {
  const lines = readFileSync(new URL(file, import.meta.url), "utf8").split("\n");
  return lines
    .filter((line) => line !== "" && !line.startsWith("# "))
    .map((line) => {
      const [, gold = "", verdict, written = ""] = /^(.+?) ([=!]=) (.+)$/.exec(line) ?? [];
      if (!verdict) throw new Error(`${file}: cannot read "${line}"`);
      return { gold, response: toReply(written), correct: verdict === "==" };
    });
}

export const OWN_CASES: MathCase[] = [
  ...casesIn("./equivalence-cases.txt", (answer) => `The answer is $\\boxed{${answer}}$.`),
  ...casesIn("./extraction-cases.txt", (reply) => reply.replaceAll("⏎", "\n")),
];
