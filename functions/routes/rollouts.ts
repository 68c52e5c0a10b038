import type { z } from "zod";
import { findRollout } from "../../db/rollouts/find.ts";
import type { RolloutRow } from "../../db/tables/rollouts.ts";
import { WaitQuery } from "../../schemas/common.ts";
import { notFound } from "../../schemas/problem.ts";
import { CreateRollout, isFinal, Rollout, Trajectory } from "../../schemas/rollout.ts";
import { TrajectoryTokens } from "../../schemas/sequence.ts";
import { checkBacklog } from "../quotas.ts";
import { enqueue, prepareRollout } from "../rollout/create.ts";
import { viewRollout, viewTokens, viewTrajectory } from "../rollout/view.ts";
import { waitFor } from "../signals.ts";
import { once } from "./idempotency.ts";
import { type ApiRequest, type Route, route } from "./route.ts";

/** Answers 200 once the rollout is final, or 202 when the wait is over. */
async function replyWithRollout(
  request: ApiRequest<unknown, z.infer<typeof WaitQuery>>,
  id: string,
): Promise<Response> {
  const { platform, scope, query, raw } = request;
  let latest: RolloutRow | undefined;
  const wait = {
    topic: `rollout:${id}` as const,
    seconds: query.wait,
    cancelledBy: [raw.signal, platform.stopping],
  };
  await waitFor(platform.signals, wait, async () => {
    latest = await findRollout(scope, id);
    return !latest || isFinal(latest.status) ? true : undefined;
  });
  if (!latest) throw notFound("rollout", id);
  const status = isFinal(latest.status) ? 200 : 202;
  return Response.json(await viewRollout(request, latest), { status });
}

export const rolloutRoutes: Route[] = [
  route({
    method: "post",
    path: "/v1/rollouts",
    summary: "Sample and score one task",
    access: "write",
    query: WaitQuery,
    body: CreateRollout,
    replies: { 200: Rollout, 202: Rollout },
    async handle(request) {
      const id = await once(request, {
        prepare: () => prepareRollout(request, request.body, request.trace),
        async commit(context, rollout) {
          await checkBacklog(context.scope);
          await enqueue(context, [rollout]);
          return rollout.id;
        },
      });
      return replyWithRollout(request, id);
    },
  }),
  route({
    method: "get",
    path: "/v1/rollouts/{id}",
    summary: "Get a rollout",
    access: "read",
    query: WaitQuery,
    replies: { 200: Rollout, 202: Rollout },
    handle: (request) => replyWithRollout(request, request.param("id")),
  }),
  route({
    method: "get",
    path: "/v1/trajectories/{id}",
    summary: "Get a trajectory",
    access: "read",
    replies: { 200: Trajectory },
    handle: (request) => viewTrajectory(request, request.param("id")),
  }),
  route({
    method: "get",
    path: "/v1/trajectories/{id}/tokens",
    summary: "Get the token ids that a trajectory saw and sampled",
    access: "read",
    replies: { 200: TrajectoryTokens },
    handle: (request) => viewTokens(request, request.param("id")),
  }),
];
