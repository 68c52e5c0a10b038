import type { Client } from "../../../clients/typescript/client.ts";
import type { Run } from "../../../schemas/run.ts";
import { sleep } from "../../../schemas/time.ts";

const POLL_MS = 500;

export function jsonLines(rows: object[]): string {
  return rows.map((row) => JSON.stringify(row)).join("\n");
}

export async function untilOver(client: Client, name: string): Promise<Run> {
  for (;;) {
    const run = await client.runs.get(name);
    if (run.status !== "running") return run;
    await sleep(POLL_MS);
  }
}

/** For a watchdog, so it does not wait for a server that is stuck. */
export async function explainRuns(client: Client, names: string[]): Promise<object[]> {
  const impatient = client.with({ retrySeconds: 0, signal: AbortSignal.timeout(5000) });
  const runs = await Promise.all(names.map((name) => impatient.runs.get(name)));
  return runs.map(({ name, step, waiting_on, counts }) => ({ name, step, waiting_on, counts }));
}
