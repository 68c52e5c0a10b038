export interface Deadline {
  seconds: number;
  onTimeout(): Error;
  /** Ends the work sooner, with its own reason. */
  signal: AbortSignal;
}

/** Aborts `work` at the deadline, and rejects then even if `work` ignores its signal. */
export async function withDeadline<T>(
  { seconds, onTimeout, signal }: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const controller = new AbortController();
  const aborted = new Promise<never>((_, reject) => {
    controller.signal.addEventListener("abort", () => reject(controller.signal.reason));
  });
  const passOn = (): void => controller.abort(signal.reason);
  signal.addEventListener("abort", passOn);
  const timer = setTimeout(() => controller.abort(onTimeout()), seconds * 1000);
  try {
    return await Promise.race([aborted, work(controller.signal)]);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", passOn);
  }
}
