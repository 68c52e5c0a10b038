import type { z } from "zod";
import type { CreateRescore, Rescore } from "../../schemas/rescore.ts";
import { type Api, route } from "./api.ts";

export class Rescores {
  private readonly api: Api;

  constructor(api: Api) {
    this.api = api;
  }

  create(request: z.input<typeof CreateRescore>, waitSeconds?: number): Promise<Rescore> {
    return this.api.create("/v1/rescores", { json: request, query: { wait: waitSeconds } });
  }

  get(id: string, waitSeconds?: number): Promise<Rescore> {
    return this.api.get(route`/v1/rescores/${id}`, { wait: waitSeconds });
  }

  list(): AsyncGenerator<Rescore> {
    return this.api.list("/v1/rescores");
  }

  cancel(id: string): Promise<Rescore> {
    return this.api.post(route`/v1/rescores/${id}/cancel`, {});
  }
}
