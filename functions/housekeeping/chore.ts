import { leaveChore, takeChore } from "../../db/housekeeping/chores.ts";
import type { Platform } from "../platform.ts";

/** Work too long for one invocation. Each step must be safe to repeat, also at the same time. */
export interface Chore {
  name: string;
  /** From the end of one pass to the start of the next. */
  restSeconds: number;
  /** Does a short stretch from `cursor`, "" at first. Returns where to go on, or null at the end. */
  step(platform: Platform, cursor: string): Promise<string | null>;
}

/** How many rows or blobs one step handles. */
export const STEP_SIZE = 500;
/** How long after its time is up a chore is left to an instance that may have stopped. */
const GRACE_SECONDS = 60;

/** Goes on with a chore for about `seconds`, if it is due and no other instance is at it. */
export async function workOn(platform: Platform, chore: Chore, seconds: number): Promise<void> {
  const { db, stopping } = platform;
  const deadline = Date.now() + seconds * 1000;
  let cursor: string | null | undefined = await takeChore(db, chore.name, seconds + GRACE_SECONDS);
  if (cursor === undefined) return;
  do {
    cursor = await chore.step(platform, cursor);
  } while (cursor !== null && Date.now() < deadline && !stopping.aborted);
  await leaveChore(db, chore.name, cursor ?? "", cursor === null ? chore.restSeconds : 0);
}
