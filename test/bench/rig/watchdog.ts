import type { Service } from "../../helpers/services-process.ts";

const CHECK_INTERVAL_MS = 250;

export interface Watch {
  processes: Service[];
  /** A number that changes whenever the work gets on. */
  progress(): number;
  stallSeconds: number;
  /** What the work is waiting for. */
  explain(): Promise<unknown>;
}

/** Fails, rather than hangs, if a process crashes by itself or the work stands still. */
export async function watched<T>(work: Promise<T>, watch: Watch): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const trouble = new Promise<never>((_, reject) => {
    let [last, lastChangeAt] = [watch.progress(), performance.now()];
    timer = setInterval(async () => {
      const crashed = watch.processes.find(({ hasCrashed }) => hasCrashed);
      if (crashed) return reject(new Error(`${crashed.options.name} crashed:\n${crashed.output}`));
      if (watch.progress() !== last) [last, lastChangeAt] = [watch.progress(), performance.now()];
      if (performance.now() - lastChangeAt < watch.stallSeconds * 1000) return;
      clearInterval(timer);
      const cause = JSON.stringify(await watch.explain().catch(String));
      reject(new Error(`Nothing has moved for ${watch.stallSeconds} s: ${cause}`));
    }, CHECK_INTERVAL_MS);
  });
  return Promise.race([work, trouble]).finally(() => clearInterval(timer));
}
