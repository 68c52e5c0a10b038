// A time limit that a busy machine does not use up. It counts time on a processor and time asleep,
// but not time spent waiting for a processor.
import { readdirSync, readFileSync } from "node:fs";

const TICK_SECONDS = 0.05;
/** USER_HZ, which is 100 on every processor that Node runs on. */
const CLOCK_TICKS_PER_SECOND = 100;

/** Under /proc: a process, or one thread. */
export type TaskFolder = string;

/** `starved`: the work got too little of the machine to tell whether it would have finished. */
export type Expiry = "used_up" | "starved";

function statusOf(folder: TaskFolder): { cpuSeconds: number; isWaitingToRun: boolean } {
  const stat = readFileSync(`${folder}/stat`, "latin1");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return {
    cpuSeconds: (Number(fields[11]) + Number(fields[12])) / CLOCK_TICKS_PER_SECOND,
    isWaitingToRun: fields[0] === "R" || fields[0] === "D",
  };
}

function isAsleep(folder: TaskFolder): boolean {
  if (folder.includes("/task/")) return !statusOf(folder).isWaitingToRun;
  return readdirSync(`${folder}/task`).every((thread) => isAsleep(`${folder}/task/${thread}`));
}

function sample(folders: TaskFolder[]): { cpuSeconds: number; isAsleep: boolean } | null {
  if (folders.length === 0) return null;
  try {
    const cpuSeconds = folders.reduce((sum, folder) => sum + statusOf(folder).cpuSeconds, 0);
    return { cpuSeconds, isAsleep: folders.every(isAsleep) };
  } catch {
    // A process or thread has just ended.
    return null;
  }
}

/**
 * Calls `onExpiry` once the tasks have together used `seconds`, unless the function it returns was
 * called first. With null for `folders`, on a system without /proc, it counts time as it passes.
 */
export function startClock(
  seconds: number,
  folders: (() => TaskFolder[]) | null,
  onExpiry: (expiry: Expiry) => void,
): () => void {
  const deadline = performance.now() + (60 + 30 * seconds) * 1000;
  let cpuSeconds = folders && sample(folders())?.cpuSeconds;
  let usedSeconds = 0;

  function secondsSinceLastTick(): number {
    if (folders === null) return TICK_SECONDS;
    const now = sample(folders());
    if (now === null) return 0;
    const running = now.cpuSeconds - (cpuSeconds ?? now.cpuSeconds);
    cpuSeconds = now.cpuSeconds;
    return Math.max(running, now.isAsleep ? TICK_SECONDS : 0);
  }

  const timer = setInterval(() => {
    usedSeconds += secondsSinceLastTick();
    if (usedSeconds < seconds && performance.now() < deadline) return;
    clearInterval(timer);
    onExpiry(usedSeconds < seconds ? "starved" : "used_up");
  }, TICK_SECONDS * 1000);
  return () => clearInterval(timer);
}
