import { z } from "zod";

export const ProblemBody = z
  .object({
    title: z.string(),
    status: z.int(),
    code: z.string().describe("Stable, for programs to match on."),
    detail: z.string().describe("The cause and the remedy."),
  })
  .meta({ id: "Problem" });
export type ProblemBody = z.infer<typeof ProblemBody>;

/** A refusal that reaches the caller as `application/problem+json`. */
export class Problem extends Error {
  override name = "Problem";
  readonly status: number;
  readonly code: string;
  readonly retryAfterSeconds: number | undefined;

  constructor(status: number, code: string, detail: string, retryAfterSeconds?: number) {
    super(detail);
    this.status = status;
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
  }

  toJSON(): ProblemBody {
    const title = this.code.replaceAll("_", " ");
    return { title, status: this.status, code: this.code, detail: this.message };
  }
}

export function invalid(detail: string): Problem {
  return new Problem(400, "invalid_request", detail);
}

export function notFound(what: string, name: string | number): Problem {
  return new Problem(404, "not_found", `This project has no ${what} ${JSON.stringify(name)}.`);
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // fetch says only "fetch failed", and keeps the reason in `cause`.
  if (error instanceof TypeError && error.cause !== undefined) return messageOf(error.cause);
  if (error instanceof AggregateError && error.errors.length > 0) return messageOf(error.errors[0]);
  return error.message;
}
