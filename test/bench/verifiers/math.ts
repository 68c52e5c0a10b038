// The math reward beside math-verify, on the same pairs. Times are CPU time, start-up aside.
import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { judgeFor } from "../../../functions/rewards/math/judge.ts";
import { MathReward } from "../../../schemas/rewards/math.ts";
import type { MathCase } from "../../functions/rewards/math/cases.ts";
import { COSTLY_REPLIES } from "../../functions/rewards/math/costly-replies.ts";
import { mathSuites } from "./math-suites.ts";
import { pythonWith } from "./python-peer.ts";
import type { PartResult } from "./verifiers.ts";

const PEER_SCRIPT = fileURLToPath(new URL("./math-peer.py", import.meta.url));
const SPEC = MathReward.parse({ kind: "math" });
const MIN_SPEED_UP = 10;
const MAX_COSTLY_REPLY_MS = 100;
const TARGETS: Record<string, (agreement: number) => boolean> = {
  gsm8k: (agreement) => agreement >= 0.998,
  math500Own: (agreement) => agreement >= 0.99,
  math500Other: (agreement) => agreement > 0.995,
  mathCases: (agreement) => agreement === 1,
  ownCases: (agreement) => agreement === 1,
};

interface Judged {
  /** Null where there was no score. */
  verdicts: (boolean | null)[];
  cpuSeconds: number;
}

function judgeHere(cases: Omit<MathCase, "correct">[]): Judged {
  const start = process.cpuUsage();
  const verdicts = cases.map(({ gold, response }) => {
    const { score } = judgeFor(gold, SPEC)({ text: response, finish_reason: "stop" });
    return typeof score === "number" ? score === 1 : null;
  });
  const { user, system } = process.cpuUsage(start);
  return { verdicts, cpuSeconds: (user + system) / 1e6 };
}

async function judgeByPeer(
  suites: Record<string, MathCase[]>,
): Promise<{ version: string; results: Record<string, Judged> }> {
  const python = await pythonWith("math-verify", ["math-verify"]);
  const scratch = await mkdtemp(join(tmpdir(), "rollyard-math-"));
  try {
    const pairs = Object.entries(suites).map(([name, cases]) => [
      name,
      cases.map(({ gold, response }) => [gold, response]),
    ]);
    const input = join(scratch, "pairs.json");
    await writeFile(input, JSON.stringify(Object.fromEntries(pairs)));
    // -I keeps the script's own folder off the import path.
    return JSON.parse((await promisify(execFile)(python, ["-I", PEER_SCRIPT, input])).stdout);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function figuresOf(cases: MathCase[], { verdicts, cpuSeconds }: Judged) {
  const agreed = cases.filter(({ correct }, index) => verdicts[index] === correct).length;
  return { agreed, cpuSeconds: Number(cpuSeconds.toFixed(3)) };
}

function slowestCostlyReply(): { name: string; cpuMs: number } {
  const timed = Object.entries(COSTLY_REPLIES).map(([name, response]) => ({
    name,
    cpuMs: Math.round(1000 * judgeHere([{ gold: "81", response }]).cpuSeconds),
  }));
  return timed.reduce((slowest, next) => (next.cpuMs > slowest.cpuMs ? next : slowest));
}

export async function math(): Promise<PartResult> {
  const suites = await mathSuites();
  const peer = await judgeByPeer(suites);
  const rows = Object.entries(suites).map(([name, cases]) => ({
    name,
    cases: cases.length,
    ours: figuresOf(cases, judgeHere(cases)),
    mathVerify: figuresOf(cases, peer.results[name] as Judged),
  }));
  // Most of the peer's time on the awkward cases goes to its time limit, so those are left out.
  const secondsOf = (side: "ours" | "mathVerify"): number =>
    rows.reduce((sum, row) => sum + (row.name.endsWith("Cases") ? 0 : row[side].cpuSeconds), 0);
  const speedUp = Number((secondsOf("mathVerify") / secondsOf("ours")).toFixed(1));
  const slowest = slowestCostlyReply();
  const isAccurate = rows.every(
    ({ name, cases, ours, mathVerify }) =>
      TARGETS[name]?.(ours.agreed / cases) && ours.agreed >= mathVerify.agreed,
  );
  const passed = isAccurate && speedUp >= MIN_SPEED_UP && slowest.cpuMs <= MAX_COSTLY_REPLY_MS;
  const figures = {
    mathVerifyVersion: peer.version,
    suites: rows,
    speedUp,
    slowestCostlyReply: slowest,
  };
  return { passed, ...figures };
}
