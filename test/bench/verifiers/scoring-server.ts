import { Client } from "../../../clients/typescript/client.ts";
import { startInstance } from "../../helpers/runtime.ts";
import { createStore, hideGivenServers } from "../../helpers/store.ts";
import { withCleanup } from "../rig/cleanup.ts";

/** A Node server in a process of its own, on an empty embedded store. */
export function withServer<Result>(use: (client: Client) => Promise<Result>): Promise<Result> {
  return withCleanup(async (defer) => {
    hideGivenServers();
    const store = await createStore({});
    defer(store.remove);
    const env = { ...store.env, ROLLYARD_LOG_LEVEL: "warn" };
    const { url, apiKey, service } = await startInstance("node", env);
    defer(() => service.stop());
    return use(new Client({ url, apiKey, retrySeconds: 0 }));
  });
}
