import type { Problem } from "../../schemas/problem.ts";

/** The reply to a request that does not get as far as the app. */
export function refuse(problem: Problem): Response {
  const headers = new Headers({ "content-type": "application/problem+json" });
  if (problem.retryAfterSeconds) headers.set("retry-after", String(problem.retryAfterSeconds));
  return Response.json(problem, { status: problem.status, headers });
}
