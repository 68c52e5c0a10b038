import type { NewProject, PatchProject, Project } from "../../schemas/project.ts";
import { type Api, route } from "./api.ts";

export class Projects {
  private readonly api: Api;

  constructor(api: Api) {
    this.api = api;
  }

  /** Needs the server's first admin key. */
  create(name: string): Promise<NewProject> {
    return this.api.create("/v1/projects", { json: { name } });
  }

  list(): AsyncGenerator<Project> {
    return this.api.list("/v1/projects");
  }

  get(name: string): Promise<Project> {
    return this.api.get(route`/v1/projects/${name}`);
  }

  patch(name: string, change: PatchProject): Promise<Project> {
    return this.api.json({ method: "PATCH", path: route`/v1/projects/${name}`, json: change });
  }
}
