import { mapPage } from "../../db/paging.ts";
import { type LoggedDelivery, listDeliveries } from "../../db/webhooks/log.ts";
import { NoFields, pageOf } from "../../schemas/common.ts";
import { DeliveriesQuery, Delivery, Redelivery } from "../../schemas/delivery.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { RotateSecret } from "../../schemas/rewards/webhook.ts";
import { validate } from "../../schemas/validate.ts";
import { Callback, CallbackReply } from "../../schemas/webhook.ts";
import {
  acceptCallback,
  CALLBACKS_PATH,
  deliveryOfCredential,
} from "../rewards/webhook/callback.ts";
import { parseReply } from "../rewards/webhook/protocol.ts";
import { redeliver, requireDelivery } from "../rewards/webhook/redeliver.ts";
import { rotateSecret } from "../rewards/webhook/secrets.ts";
import { readBody } from "./body.ts";
import { once } from "./idempotency.ts";
import { type Route, route } from "./route.ts";

function viewDelivery(row: LoggedDelivery): Delivery {
  const { project_id, seq, job_id, endpoint, due_at, created_at, ...shown } = row;
  const dueAt = row.status === "abandoned" ? null : due_at;
  return { ...shown, due_at: dueAt?.toISOString() ?? null, created_at: created_at.toISOString() };
}

export const webhookRoutes: Route[] = [
  route({
    method: "post",
    path: `${CALLBACKS_PATH}/{credential}`,
    summary: "Send the scores of a request that was answered with 202",
    access: "write",
    async ownCredential(platform, param) {
      const { project_id } = await deliveryOfCredential(platform, param("credential"));
      return { projectId: project_id, scope: "write", isOperator: false };
    },
    rawBody: Callback,
    replies: { 200: CallbackReply },
    async handle(request) {
      const text = new TextDecoder().decode(await readBody(request.raw, LIMITS.webhookReplyBytes));
      const callback = validate(Callback, parseReply(text, "The body"), "The body");
      const delivery = await deliveryOfCredential(request.platform, request.param("credential"));
      return acceptCallback(request, delivery, callback);
    },
  }),
  route({
    method: "post",
    path: "/v1/rewards/{name}/secret",
    summary: "Give every version of a webhook a new secret, and sign with both for a while",
    access: "write",
    body: RotateSecret,
    replies: { 204: "It signs from now on." },
    async handle(request) {
      await once(request, {
        async commit(context) {
          await rotateSecret(context, request.param("name"), request.body);
          return null;
        },
      });
      return new Response(null, { status: 204 });
    },
  }),
  route({
    method: "get",
    path: "/v1/deliveries",
    summary: "List the requests to webhooks, with their attempts",
    access: "read",
    query: DeliveriesQuery,
    replies: { 200: pageOf(Delivery) },
    handle: async ({ scope, query }) => mapPage(await listDeliveries(scope, query), viewDelivery),
  }),
  route({
    method: "get",
    path: "/v1/deliveries/{id}",
    summary: "Get a request to a webhook, by its webhook-id",
    access: "read",
    replies: { 200: Delivery },
    handle: async ({ scope, param }) => viewDelivery(await requireDelivery(scope, param("id"))),
  }),
  route({
    method: "post",
    path: "/v1/deliveries/{id}/redeliver",
    summary: "Send a request to its webhook again",
    access: "write",
    body: NoFields,
    replies: { 202: Redelivery },
    handle: (request) =>
      once(request, {
        commit: (context) => redeliver(context, request.param("id"), request.trace),
      }),
  }),
];
