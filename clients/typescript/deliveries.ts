import type { PageQuery } from "../../schemas/common.ts";
import type { DeliveriesQuery, Delivery, Redelivery } from "../../schemas/delivery.ts";
import { type Api, route } from "./api.ts";

export class Deliveries {
  private readonly api: Api;

  constructor(api: Api) {
    this.api = api;
  }

  list(filter: Omit<DeliveriesQuery, keyof PageQuery> = {}): AsyncGenerator<Delivery> {
    return this.api.list("/v1/deliveries", filter);
  }

  get(id: string): Promise<Delivery> {
    return this.api.get(route`/v1/deliveries/${id}`);
  }

  redeliver(id: string): Promise<Redelivery> {
    return this.api.create(route`/v1/deliveries/${id}/redeliver`, { json: {} });
  }
}
