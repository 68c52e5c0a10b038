// Measures the built-in rewards on public data, one part after another.
import type { BenchOptions } from "../rig/options.ts";

/** A part's figures, and whether they meet its targets. */
export interface PartResult {
  passed: boolean;
}

/** Each is imported only when it runs. */
// biome-ignore format: a line for each part
const PARTS: Record<string, (options: BenchOptions) => Promise<PartResult>> = {
  math: async () => (await import("./math.ts")).math(),
  code: async () => (await import("./code.ts")).code(),
  sql: async () => (await import("./sql.ts")).sql(),
  limits: async () => (await import("./limits.ts")).limits(),
  model: async () => (await import("./model.ts")).model(),
  webhooks: async (options) => (await import("./webhooks.ts")).webhooks(options),
};

export async function verifiers(options: BenchOptions): Promise<PartResult> {
  const { only } = options;
  const chosen = Object.entries(PARTS).filter(([name]) => only === undefined || name === only);
  if (chosen.length === 0) {
    throw new Error(`There is no part "${only}". Use one of: ${Object.keys(PARTS).join(", ")}.`);
  }
  const results: Record<string, PartResult> = {};
  for (const [name, measure] of chosen) results[name] = await measure(options);
  const passed = Object.values(results).every((result) => result.passed);
  if (!passed) process.exitCode = 1;
  return { passed, ...results };
}
