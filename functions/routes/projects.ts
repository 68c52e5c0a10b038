import { mapPage } from "../../db/paging.ts";
import { findProject, insertProject, listProjects, updateProject } from "../../db/projects.ts";
import type { Scope } from "../../db/scope.ts";
import type { ProjectRow } from "../../db/tables/projects.ts";
import { PageQuery, pageOf } from "../../schemas/common.ts";
import { Problem } from "../../schemas/problem.ts";
import { CreateProject, NewProject, PatchProject, Project } from "../../schemas/project.ts";
import { authorize, viewerOf } from "../auth.ts";
import { once } from "./idempotency.ts";
import { createKey } from "./keys.ts";
import { type ApiRequest, type Route, route } from "./route.ts";

function viewProject(row: ProjectRow): Project {
  const { name, requests_per_minute, max_backlog, retention_days } = row;
  const created_at = row.created_at.toISOString();
  return { name, requests_per_minute, max_backlog, retention_days, created_at };
}

async function createProject({ db }: Scope, name: string): Promise<NewProject> {
  const projectId = await insertProject(db, name);
  if (projectId === null) {
    const detail = `name: there is already a project "${name}". Pick another.`;
    throw new Problem(409, "name_taken", detail);
  }
  const { key } = await createKey({ db, projectId }, { name: "first", scope: "admin" });
  return { name, key };
}

async function requireProject(request: ApiRequest<unknown, unknown>): Promise<ProjectRow> {
  const name = request.param("name");
  const project = await findProject(request.scope.db, viewerOf(request.caller), name);
  if (project) return project;
  throw new Problem(404, "not_found", `This key sees no project ${JSON.stringify(name)}.`);
}

export const projectRoutes: Route[] = [
  route({
    method: "post",
    path: "/v1/projects",
    summary: "Create a project and its admin key",
    access: "operator",
    body: CreateProject,
    replies: { 201: NewProject },
    handle: (request) =>
      once(request, { commit: ({ scope }) => createProject(scope, request.body.name) }),
  }),
  route({
    method: "get",
    path: "/v1/projects",
    summary: "List the key's project, or all of them for the first admin key",
    access: "read",
    query: PageQuery,
    replies: { 200: pageOf(Project) },
    handle: async ({ scope, caller, query }) =>
      mapPage(await listProjects(scope.db, viewerOf(caller), query), viewProject),
  }),
  route({
    method: "get",
    path: "/v1/projects/{name}",
    summary: "Get a project's limits and retention",
    access: "read",
    replies: { 200: Project },
    handle: async (request) => viewProject(await requireProject(request)),
  }),
  route({
    method: "patch",
    path: "/v1/projects/{name}",
    summary: "Set a project's retention, or with the first admin key its limits",
    access: "admin",
    body: PatchProject,
    replies: { 200: Project },
    async handle(request) {
      const { id } = await requireProject(request);
      const { retention_days: _, ...limits } = request.body;
      if (Object.keys(limits).length > 0) authorize(request.caller, "operator");
      return viewProject(await updateProject(request.scope.db, id, request.body));
    },
  }),
];
