import { driverErrorOf } from "../db/database.ts";
import { messageOf } from "../schemas/problem.ts";

export type Log = (
  level: "info" | "warn" | "error",
  message: string,
  fields?: Record<string, unknown>,
) => void;

/** One JSON object per line, on standard error. */
export const jsonLog: Log = (level, message, fields) => {
  console.error(JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }));
};

/** An error's message, without the parameters of the query that it may have come from. */
export function causeOf(error: unknown): string {
  return messageOf(driverErrorOf(error));
}
