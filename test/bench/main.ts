// npm run bench -- NAME [--json]
import { Argument, Command } from "commander";

/** Each is imported only when it is chosen, and resolves to its figures. */
const BENCHMARKS: Record<string, () => Promise<object>> = {
  demo: async () => (await import("./demo.ts")).demo(),
  parity: async () => (await import("./parity.ts")).parity(),
};

process.env.ORT_DISABLE_TELEMETRY ??= "1";
process.env.AWS_EC2_METADATA_DISABLED ??= "true";

await new Command("npm run bench --")
  .addArgument(new Argument("<name>", "the benchmark").choices(Object.keys(BENCHMARKS)))
  .option("--json", "print the figures as one line of JSON")
  .showHelpAfterError()
  .action(async (name: string, { json }: { json?: boolean }) => {
    const figures = await BENCHMARKS[name]?.();
    if (json) console.log(JSON.stringify(figures));
    else console.dir(figures, { depth: null });
  })
  .parseAsync();
