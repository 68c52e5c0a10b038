import type { ApiKey, CreateKey, NewApiKey } from "../../schemas/keys.ts";
import { type Api, route } from "./api.ts";

export class Keys {
  private readonly api: Api;

  constructor(api: Api) {
    this.api = api;
  }

  create(request: CreateKey): Promise<NewApiKey> {
    return this.api.create("/v1/keys", { json: request });
  }

  list(): AsyncGenerator<ApiKey> {
    return this.api.list("/v1/keys");
  }

  revoke(id: string): Promise<ApiKey> {
    return this.api.json({ method: "DELETE", path: route`/v1/keys/${id}` });
  }
}
