import { expect } from "vitest";
import type { Answer } from "./api.ts";

/** Checks that an answer is an error in the shape of the API, whose detail says all of `phrases`. */
export function expectProblem(
  answer: Answer,
  status: number,
  code: string,
  ...phrases: (string | RegExp)[]
) {
  expect({ status: answer.status, body: answer.body }).toMatchObject({
    status,
    body: { status, code },
  });
  expect(answer.headers.get("content-type")).toBe("application/problem+json");
  for (const phrase of phrases) expect(answer.body.detail).toMatch(phrase);
}

export function expectInvalid(answer: Answer, ...phrases: (string | RegExp)[]) {
  expectProblem(answer, 400, "invalid_request", ...phrases);
}

/** The body of an answer that has to be a success. */
export async function succeed(call: Promise<Answer>) {
  const { status, body } = await call;
  if (status >= 300) throw new Error(`Expected a success, not ${status}: ${JSON.stringify(body)}`);
  return body;
}
