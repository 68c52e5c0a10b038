// A route is declared once; its validation, its access check and its OpenAPI entry follow.
import type { Context as HonoContext } from "hono";
import { z } from "zod";
import { storable } from "../../schemas/common.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { invalid } from "../../schemas/problem.ts";
import { validate } from "../../schemas/validate.ts";
import { type Access, authenticate, authorize } from "../auth.ts";
import { contextOf, type Platform } from "../platform.ts";
import { parseJsonBody, readBody } from "./body.ts";
import type { Incoming } from "./idempotency.ts";

export interface ApiRequest<Body, Query> extends Incoming {
  param(name: string): string;
  query: Query;
  body: Body;
}

/** A schema for JSON, or for each media type a schema or a description of the bytes. */
export type Content = z.ZodType | Record<string, z.ZodType | string>;

export interface Route<Body = unknown, Query = unknown> {
  method: "get" | "post" | "put" | "patch" | "delete";
  /** With parameters in braces. */
  path: string;
  summary: string;
  access: Access;
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  /** For a route that reads the body itself. */
  rawBody?: Content;
  /** By status. A string describes a reply with no body. The lowest is the default. */
  replies: Record<number, Content | string>;
  handle(request: ApiRequest<Body, Query>): Promise<object>;
}

/** Infers the handler's types from the schemas. */
export function route<Body, Query>(declaration: Route<Body, Query>): Route {
  return declaration;
}

const NoQuery = z.strictObject({});

export async function serve(
  platform: Platform,
  declared: Route,
  hono: HonoContext,
): Promise<Response> {
  const caller = await authenticate(platform, hono.req.header("authorization"));
  authorize(caller, declared.access);

  const params = hono.req.param() as Record<string, string>;
  if (Object.values(params).some((value) => storable(value) !== value)) {
    throw invalid("The path holds a NUL. Remove it.");
  }
  const { raw } = hono.req;
  const query = validate(declared.query ?? NoQuery, { ...hono.req.query() }, "The query");
  const content = declared.body ? await readBody(raw, LIMITS.jsonBodyBytes) : new Uint8Array();
  const body = declared.body && validate(declared.body, parseJsonBody(content), "The body");

  const param = (name: string): string => params[name] ?? "";
  const context = contextOf(platform, caller.projectId);
  const reply = await declared.handle({ ...context, raw, content, param, query, body });
  if (reply instanceof Response) return reply;
  return Response.json(reply, { status: Number(Object.keys(declared.replies)[0]) });
}
