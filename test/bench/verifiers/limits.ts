// What a runaway reply costs, and how long other requests take while it runs.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../../clients/typescript/client.ts";
import { rounded } from "../rig/findings.ts";
import { withServer } from "./scoring-server.ts";

const LIMIT_SECONDS = 2;
/** For starting a process or a thread, and for the other requests' share of the machine. */
const SLACK_SECONDS = 1.5;
const MAX_BYSTANDER_MS = 500;
const ENDLESS_ROWS = "with recursive n(i) as (select 1 union all select i + 1 from n)";
const NEARLY = `${"a".repeat(64)}!`;
const limit = { timeout_seconds: LIMIT_SECONDS };

interface Subject {
  spec: Parameters<Client["rewards"]["put"]>[1];
  task?: { answer?: string; metadata?: Record<string, unknown> };
  right: string;
  runaways: Record<string, string>;
}

const SUBJECTS: Subject[] = [
  {
    spec: { kind: "python", ...limit },
    task: { metadata: { tests: ["assert x == 1"] } },
    right: "x = 1",
    runaways: {
      loop: "while True: pass",
      sleep: "import time\nwhile True: time.sleep(1)",
      memory: "x = []\nwhile True: x.append(bytearray(2**20))",
      tower: "x = 9**9**9**9",
    },
  },
  {
    spec: { kind: "javascript", ...limit },
    task: { metadata: { tests: ["assert(x === 1)"] } },
    right: "const x = 1",
    runaways: {
      loop: "for (;;);",
      native_loop: "for (;;) new Uint8Array(2 ** 23).fill(1).reverse();",
      memory: "for (const x = []; ; ) x.push(new Uint8Array(2 ** 20));",
      tower: "const x = 9n ** 9n ** 9n ** 9n",
    },
  },
  {
    spec: { kind: "sql", database: "create table t (x)", ...limit },
    task: { answer: "select 1" },
    right: "select 1",
    runaways: {
      loop: `${ENDLESS_ROWS} select count(*) from n`,
      memory: `${ENDLESS_ROWS} select zeroblob(100000) || i from n order by 1`,
      doubling:
        "with recursive s(t) as (select 'x' union all select t || t from s) select max(t) from s",
    },
  },
  {
    spec: { kind: "regex", pattern: "^(a+)+$", ...limit },
    right: "a",
    runaways: { nested_repetition: NEARLY },
  },
  {
    spec: { kind: "regex", pattern: "^(a+)+(?!b)$", ...limit },
    right: "a",
    runaways: { backtracking: NEARLY },
  },
  {
    spec: {
      kind: "json_schema",
      schema: { allOf: Array(2).fill({ items: { $ref: "#" } }) },
      ...limit,
    },
    right: "[]",
    runaways: { doubling: "[".repeat(64) + "]".repeat(64) },
  },
  {
    spec: { kind: "math" },
    task: { answer: "81" },
    right: "81",
    runaways: { tower: "\\boxed{9^{9^{9^{9}}}}", factorial: "\\boxed{(10^{9})!}" },
  },
];

async function msOf(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Repeats a request until `isOver`, and at least once. */
async function latencyOf(request: () => Promise<unknown>, isOver: () => boolean) {
  const times: number[] = [];
  do {
    times.push(await msOf(request));
    await sleep(20);
  } while (!isOver());
  times.sort((a, b) => a - b);
  return { median_ms: rounded(times[times.length >> 1]), max_ms: rounded(times.at(-1)) };
}

async function measure(client: Client, { spec, task, right }: Subject, runaway: string) {
  await client.rewards.put("subject", spec);
  const score = (response: string) =>
    client.rewards.score("subject", { task: { prompt: "?", ...task }, response });
  const scoreRight = async () => {
    const judged = await score(right);
    if (judged.score !== 1) throw new Error(`A right reply got ${JSON.stringify(judged)}.`);
  };
  const scoreExact = () =>
    client.rewards.score("exact", { task: { prompt: "?", answer: "1" }, response: "1" });
  // A thread each for the runaway and the right reply.
  await Promise.all([scoreRight(), scoreRight(), scoreExact()]);

  const started = performance.now();
  let seconds: number | undefined;
  const isOver = () => seconds !== undefined;
  const [judged, sameReward, otherReward] = await Promise.all([
    score(runaway).finally(() => {
      seconds = (performance.now() - started) / 1000;
    }),
    latencyOf(scoreRight, isOver),
    latencyOf(scoreExact, isOver),
  ]);
  const slowestMs = Math.max(sameReward.max_ms, otherReward.max_ms);
  return {
    passed:
      judged.score !== 1 && seconds < LIMIT_SECONDS + SLACK_SECONDS && slowestMs < MAX_BYSTANDER_MS,
    seconds: rounded(seconds),
    score: judged.score,
    why: judged.feedback ?? judged.error,
    same_reward: sameReward,
    other_reward: otherReward,
  };
}

export function limits() {
  return withServer(async (client) => {
    const cases: Record<string, Awaited<ReturnType<typeof measure>>> = {};
    for (const subject of SUBJECTS) {
      for (const [name, runaway] of Object.entries(subject.runaways)) {
        const label = `${subject.spec.kind} ${name}`;
        cases[label] = await measure(client, subject, runaway);
        if (process.env.BENCH_VERBOSE) console.error(label, JSON.stringify(cases[label]));
      }
    }
    const passed = Object.values(cases).every((result) => result.passed);
    return { passed, limit_seconds: LIMIT_SECONDS, cases };
  });
}
