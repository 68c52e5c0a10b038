import { setMaxListeners } from "node:events";
import { constants } from "node:os";

// npm passes on the signal that the terminal has already sent, so one Ctrl-C may arrive twice.
const ECHO_MS = 500;

interface CommandModule<Options> {
  /** `signal` aborts on SIGINT and SIGTERM. A command that stops as asked returns normally. */
  main(options: Options, signal: AbortSignal): Promise<void>;
}

/** A stack helps with a fault in the program, and only hides the message of any other failure. */
function describe(error: unknown): unknown {
  const isBug = [TypeError, ReferenceError, RangeError].some((type) => error instanceof type);
  return error instanceof Error && !isBug ? `rollyard: ${error.message}` : error;
}

/** Runs a command, and turns signals and failures into messages and exit codes. */
export async function runCommand<Options>(
  load: () => Promise<CommandModule<Options>>,
  options: Options,
): Promise<void> {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  let interruption: { at: number; exitCode: number } | undefined;
  for (const name of ["SIGINT", "SIGTERM"] as const) {
    process.on(name, () => {
      interruption ??= { at: performance.now(), exitCode: 128 + constants.signals[name] };
      // A second request does not wait for the clean stop.
      if (performance.now() - interruption.at > ECHO_MS) process.exit(interruption.exitCode);
      stop.abort();
    });
  }

  try {
    await (await load()).main(options, stop.signal);
  } catch (error) {
    console.error(interruption ? "rollyard: interrupted." : describe(error));
    process.exitCode = interruption?.exitCode ?? 1;
  }
}

export function untilAborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve()));
}
