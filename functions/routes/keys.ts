import { mapPage } from "../../db/paging.ts";
import { insertKey, listKeys, revokeKey } from "../../db/projects.ts";
import type { Scope } from "../../db/scope.ts";
import type { ApiKeyRow } from "../../db/tables/projects.ts";
import { PageQuery, pageOf } from "../../schemas/common.ts";
import { ApiKey, CreateKey, NewApiKey } from "../../schemas/keys.ts";
import { notFound } from "../../schemas/problem.ts";
import { newApiKey } from "../auth.ts";
import { sha256Of } from "../hash.ts";
import { once } from "./idempotency.ts";
import { type Route, route } from "./route.ts";

function viewKey({ id, name, scope, created_at, revoked_at }: ApiKeyRow): ApiKey {
  const times = {
    created_at: created_at.toISOString(),
    revoked_at: revoked_at?.toISOString() ?? null,
  };
  return { id, name, scope, ...times };
}

export async function createKey(scope: Scope, request: CreateKey): Promise<NewApiKey> {
  const key = newApiKey();
  return { ...viewKey(await insertKey(scope, { ...request, sha256: sha256Of(key) })), key };
}

export const keyRoutes: Route[] = [
  route({
    method: "post",
    path: "/v1/keys",
    summary: "Create an API key",
    access: "admin",
    body: CreateKey,
    replies: { 201: NewApiKey },
    handle: (request) => once(request, { commit: ({ scope }) => createKey(scope, request.body) }),
  }),
  route({
    method: "get",
    path: "/v1/keys",
    summary: "List API keys",
    access: "admin",
    query: PageQuery,
    replies: { 200: pageOf(ApiKey) },
    handle: async ({ scope, query }) => mapPage(await listKeys(scope, query), viewKey),
  }),
  route({
    method: "delete",
    path: "/v1/keys/{id}",
    summary: "Revoke an API key",
    access: "admin",
    replies: { 200: ApiKey },
    async handle({ scope, param }) {
      const key = await revokeKey(scope, param("id"));
      if (!key) throw notFound("key", param("id"));
      return viewKey(key);
    },
  }),
];
