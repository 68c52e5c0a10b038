import type { z } from "zod";
import { mapPage } from "../../db/paging.ts";
import type { Definition } from "../../db/tables/definitions.ts";
import { listTasks } from "../../db/tasks.ts";
import { findVersion, listVersions } from "../../db/training/versions.ts";
import { PageQuery, pageOf, QueryCount } from "../../schemas/common.ts";
import {
  Dataset,
  type DefinitionKind,
  Policy,
  PolicyInput,
  VersionQuery,
} from "../../schemas/definitions.ts";
import { PolicyVersion } from "../../schemas/learner.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { notFound } from "../../schemas/problem.ts";
import { RecipeInfo } from "../../schemas/recipe.ts";
import { Reward, RewardInput, ScoreReply, ScoreRequest } from "../../schemas/rewards/reward.ts";
import { Task } from "../../schemas/task.ts";
import { validate } from "../../schemas/validate.ts";
import { listWithBuiltIns, requireDefinition } from "../definitions/lookup.ts";
import { putDataset, putPolicy, putReward } from "../definitions/put.ts";
import { describeRecipes } from "../recipes/resolve.ts";
import { scoreResponse } from "../rewards/rewards.ts";
import { viewVersion } from "../training/publish.ts";
import { streamBody } from "./body.ts";
import { type Route, route } from "./route.ts";

function viewDefinition({ name, version, spec, created_at }: Definition<DefinitionKind>): object {
  const content = "task_set" in spec ? { tasks: spec.tasks } : spec;
  return { name, version, ...content, created_at: created_at.toISOString() };
}

/** A proxy that ends TLS passes the request on as plain HTTP. */
function originOf({ url, headers }: Request): string {
  const { origin } = new URL(url);
  return headers.get("x-forwarded-proto") === "https" ? origin.replace(/^http:/, "https:") : origin;
}

function readRoutes(kind: DefinitionKind, plural: string, schema: z.ZodType): Route[] {
  return [
    route({
      method: "get",
      path: `/v1/${plural}`,
      summary: `List the newest version of each ${kind}`,
      access: "read",
      query: PageQuery,
      replies: { 200: pageOf(schema) },
      handle: async ({ scope, query }) =>
        mapPage(await listWithBuiltIns(scope, kind, query), viewDefinition),
    }),
    route({
      method: "get",
      path: `/v1/${plural}/{name}`,
      summary: `Get a ${kind}`,
      access: "read",
      query: VersionQuery,
      replies: { 200: schema },
      handle: async ({ scope, param, query }) =>
        viewDefinition(await requireDefinition(scope, kind, { name: param("name"), ...query })),
    }),
  ];
}

const policyRoutes = [
  route({
    method: "put",
    path: "/v1/policies/{name}",
    summary: "Define a policy",
    access: "write",
    body: PolicyInput,
    replies: { 200: Policy },
    handle: async (request) =>
      viewDefinition(await putPolicy(request, request.param("name"), request.body)),
  }),
  ...readRoutes("policy", "policies", Policy),
  route({
    method: "get",
    path: "/v1/policies/{name}/versions",
    summary: "List the weights that runs have published for a policy",
    access: "read",
    query: PageQuery,
    replies: { 200: pageOf(PolicyVersion) },
    async handle({ scope, param, query }) {
      const { name } = await requireDefinition(scope, "policy", { name: param("name") });
      return mapPage(await listVersions(scope, { policy: name }, query), viewVersion);
    },
  }),
  route({
    method: "get",
    path: "/v1/policies/{name}/versions/{version}",
    summary: "Get one version of a policy's weights; 0 is the base model",
    access: "read",
    replies: { 200: PolicyVersion },
    async handle({ scope, param }): Promise<PolicyVersion> {
      const policy = await requireDefinition(scope, "policy", { name: param("name") });
      const version = validate(QueryCount, param("version"), "The version");
      if (version === 0) {
        const created_at = policy.created_at.toISOString();
        return {
          version,
          run: null,
          steps_done: 0,
          format: "base",
          uri: null,
          abandoned: false,
          released: false,
          created_at,
        };
      }
      const row = await findVersion(scope, policy.name, version);
      if (!row) throw notFound(`version of "${policy.name}" numbered`, version);
      return viewVersion(row);
    },
  }),
];

const rewardRoutes = [
  route({
    method: "put",
    path: "/v1/rewards/{name}",
    summary: "Define a reward",
    access: "write",
    body: RewardInput,
    replies: { 200: Reward },
    handle: async (request) =>
      viewDefinition(
        await putReward(request, request.param("name"), request.body, originOf(request.raw)),
      ),
  }),
  ...readRoutes("reward", "rewards", Reward),
  route({
    method: "post",
    path: "/v1/rewards/{name}/score",
    summary: "Try a reward on one response; nothing is stored",
    access: "write",
    query: VersionQuery,
    body: ScoreRequest,
    replies: { 200: ScoreReply },
    async handle(request) {
      const { scope, param, query, body, raw } = request;
      const reward = await requireDefinition(scope, "reward", { name: param("name"), ...query });
      return scoreResponse(request, reward, body, raw.signal);
    },
  }),
];

const datasetRoutes = [
  route({
    method: "put",
    path: "/v1/datasets/{name}",
    summary: "Upload a dataset",
    access: "write",
    rawBody: { "application/x-ndjson": "One task on each line." },
    replies: { 200: Dataset },
    async handle(request) {
      const file = streamBody(request.raw, LIMITS.datasetBytes);
      return viewDefinition(await putDataset(request, request.param("name"), file));
    },
  }),
  ...readRoutes("dataset", "datasets", Dataset),
  route({
    method: "get",
    path: "/v1/datasets/{name}/tasks",
    summary: "List a dataset's tasks",
    access: "read",
    query: PageQuery.extend(VersionQuery.shape),
    replies: { 200: pageOf(Task) },
    async handle({ scope, param, query }) {
      const wanted = { name: param("name"), version: query.version };
      const { spec } = await requireDefinition(scope, "dataset", wanted);
      return listTasks(scope, spec.task_set, query);
    },
  }),
];

const recipesRoute = route({
  method: "get",
  path: "/v1/recipes",
  summary: "List the recipe presets",
  access: "read",
  query: PageQuery,
  replies: { 200: pageOf(RecipeInfo) },
  async handle({ platform, query }) {
    const recipes = describeRecipes(platform.presets);
    const start = Number(query.cursor ?? 0);
    const end = start + query.limit;
    return {
      data: recipes.slice(start, end),
      next_cursor: end < recipes.length ? String(end) : null,
    };
  },
});

export const definitionRoutes: Route[] = [
  ...policyRoutes,
  ...rewardRoutes,
  ...datasetRoutes,
  recipesRoute,
];
