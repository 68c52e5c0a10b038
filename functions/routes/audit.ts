import { Audit, AuditRequest } from "../../schemas/audit.ts";
import { auditReward } from "../rewards/audit/audit.ts";
import { type Route, route } from "./route.ts";

export const auditRoutes: Route[] = [
  route({
    method: "post",
    path: "/v1/rewards/{name}/audit",
    summary: "Compare a reward's stored scores with another reward's, or with people's",
    access: "read",
    body: AuditRequest,
    replies: { 200: Audit },
    handle: ({ scope, param, body }) => auditReward(scope, param("name"), body),
  }),
];
