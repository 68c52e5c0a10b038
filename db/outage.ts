import { sqlStateOf } from "./database.ts";

const SOCKET_FAILURE = /^(ECONN(REFUSED|RESET)|EPIPE|ETIMEDOUT|EAI_AGAIN|CONNECT(ION)?_\w+)$/;
/** Postgres has lost the connection, is out of connections, or is starting or stopping. */
const SERVER_UNAVAILABLE = /^(08...|53300|57P0[123])$/;

/** Whether an error means that the database or S3 is away, and not that a call was wrong. */
export function isOutage(error: unknown): boolean {
  const code = String(sqlStateOf(error));
  const s3Status = (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
  return SOCKET_FAILURE.test(code) || SERVER_UNAVAILABLE.test(code) || s3Status === 503;
}
