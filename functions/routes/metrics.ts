import { viewerOf } from "../auth.ts";
import { storedFamilies } from "../gauges.ts";
import { formatFamilies } from "../metrics.ts";
import { type Route, route } from "./route.ts";

export const metricsRoutes: Route[] = [
  route({
    method: "get",
    path: "/metrics",
    summary: "Metrics of the key's project; for the first admin key, of all and of this instance",
    access: "read",
    replies: { 200: { "text/plain": "Prometheus's text format." } },
    async handle({ platform, caller }) {
      const stored = await storedFamilies(platform.db, viewerOf(caller));
      const ofInstance = caller.isOperator ? platform.metrics.families() : [];
      const headers = { "content-type": "text/plain; version=0.0.4; charset=utf-8" };
      return new Response(formatFamilies([...stored, ...ofInstance]), { headers });
    },
  }),
];
