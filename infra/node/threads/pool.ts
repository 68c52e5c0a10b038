// Runs jobs on threads, and ends a thread whose job is out of time.
import { Worker } from "node:worker_threads";
import type { Job } from "../../../functions/rewards/sandbox/jobs.ts";
import { type Judgement, unscored } from "../../../functions/rewards/scorer.ts";
import { startClock } from "../sandbox/clock.ts";
import { createSlots } from "../sandbox/slots.ts";
import type { Report } from "./messages.ts";

const ENTRY = new URL("../../../engines/onnx/threads/entry.js", import.meta.url);
const MODULE = new URL("./worker.ts", import.meta.url);
const RESOURCE_LIMITS = { maxOldGenerationSizeMb: 512, stackSizeMb: 32 };
const IDLE_MS = 60_000;
/** For a thread to start and load its libraries. */
const START_SECONDS = 120;

function failure(cause: string): Judgement {
  return unscored(`The sandbox failed: ${cause}.`);
}

function startThread(): Worker {
  const workerData = { module: MODULE.href };
  const thread = new Worker(ENTRY, { workerData, execArgv: [], resourceLimits: RESOURCE_LIMITS });
  // Without a listener, an error between two jobs would end the server.
  return thread.on("error", () => {});
}

/** `isSound`: the thread may take another job. */
function runOn(thread: Worker, job: Job, signal: AbortSignal) {
  return new Promise<{ judgement: Judgement; isSound: boolean }>((resolve) => {
    let ifLate = failure("its thread did not start");
    let stopClock = startClock(START_SECONDS, null, () => end(ifLate));

    function end(judgement: Judgement, isSound = false): void {
      stopClock();
      thread.off("message", onReport).off("error", onError).off("exit", onExit);
      signal.removeEventListener("abort", onExit);
      resolve({ judgement, isSound });
    }

    function onReport(report: Report): void {
      if (report.kind === "done") {
        end(report.judgement, true);
        return;
      }
      ifLate = report.ifLate;
      if (report.kind !== "allow") return;
      const { seconds, task } = report;
      stopClock();
      stopClock = startClock(seconds, task === null ? null : () => [task], (expiry) =>
        end(expiry === "used_up" ? ifLate : failure("the machine is too busy")),
      );
    }

    function onError(error: NodeJS.ErrnoException): void {
      end(error.code === "ERR_WORKER_OUT_OF_MEMORY" ? ifLate : failure(error.message));
    }

    function onExit(): void {
      end(failure("its thread ended"));
    }

    thread.on("message", onReport).on("error", onError).on("exit", onExit);
    signal.addEventListener("abort", onExit);
    thread.postMessage(job);
  });
}

export class ThreadPool {
  private readonly inSlot = createSlots();
  private readonly idle: { thread: Worker; retirement: NodeJS.Timeout }[] = [];

  run(job: Job, signal: AbortSignal): Promise<Judgement> {
    return this.inSlot(signal, async () => {
      const thread = this.take();
      const { judgement, isSound } = await runOn(thread, job, signal);
      if (isSound) this.keep(thread);
      else await thread.terminate();
      signal.throwIfAborted();
      return judgement;
    });
  }

  async close(): Promise<void> {
    await Promise.all([...this.idle].map(() => this.take().terminate()));
  }

  private take(): Worker {
    const kept = this.idle.pop();
    clearTimeout(kept?.retirement);
    kept?.thread.ref();
    return kept?.thread ?? startThread();
  }

  private keep(thread: Worker): void {
    // Threads are taken from the end, so the first is the one that has been idle longest.
    const retirement = setTimeout(() => this.idle.shift()?.thread.terminate(), IDLE_MS).unref();
    thread.unref();
    this.idle.push({ thread, retirement });
  }
}
