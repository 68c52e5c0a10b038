import { sqlStateOf } from "./database.ts";

const SOCKET_FAILURE = /^(ECONN(REFUSED|RESET)|EPIPE|ETIMEDOUT|EAI_AGAIN|CONNECT(ION)?_\w+)$/;
/** Postgres has lost the connection, is out of connections, or is starting or stopping. */
const SERVER_UNAVAILABLE = /^(08...|53300|57P0[123])$/;

function isS3Away(error: unknown): boolean {
  const { $metadata } = (error ?? {}) as { $metadata?: { httpStatusCode?: number } };
  // The SDK adds this to every error of a call, with no status if none came.
  return $metadata !== undefined && ($metadata.httpStatusCode ?? 503) >= 500;
}

/** Whether an error means that the database or S3 is away, and not that a call was wrong. */
export function isOutage(error: unknown): boolean {
  const code = String(sqlStateOf(error));
  return SOCKET_FAILURE.test(code) || SERVER_UNAVAILABLE.test(code) || isS3Away(error);
}
