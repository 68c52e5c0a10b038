import { driverErrorOf } from "../db/database.ts";
import { messageOf } from "../schemas/problem.ts";

export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export type Log = (level: LogLevel, message: string, fields?: Record<string, unknown>) => void;

/** One JSON object per line, on standard error, for what is at least as grave as `threshold`. */
export function jsonLog(threshold: LogLevel): Log {
  return (level, message, fields) => {
    if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(threshold)) return;
    console.error(JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }));
  };
}

/** An error's message, without the parameters of the query that it may have come from. */
export function causeOf(error: unknown): string {
  return messageOf(driverErrorOf(error));
}
