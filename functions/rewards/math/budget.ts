export const MAX_ANSWER_CHARACTERS = 2000;
export const MAX_DEPTH = 40;
const STEPS = 20_000;

/**
 * The text is not mathematics that we can read, or reading it would cost too much. It is no Error,
 * because it is thrown often and a stack trace costs more than the reading.
 */
export class Unreadable {}

/** Bounds the work on one reply. It counts steps, so a score never depends on the machine's load. */
export class Budget {
  #stepsLeft = STEPS;

  spend(steps: number): void {
    this.#stepsLeft -= steps;
    if (this.#stepsLeft < 0) throw new Unreadable();
  }
}

/** Null if `read` finds its text unreadable. */
export function attempt<Result>(read: () => Result): Result | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof Unreadable) return null;
    throw error;
  }
}
