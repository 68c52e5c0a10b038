import { LOOPBACK_RANGES } from "../../../functions/outbound.ts";
import { removeAbandonedScratch, withScratchFolder } from "../../../learner/scratch.ts";
import { type RunningServer, startServer } from "../server.ts";
import { readSettings, type Settings } from "../settings.ts";

type Environment = Record<string, string | undefined>;

/** Serves from this process for as long as `use` runs: on a throwaway store, unless one is set. */
export async function withOwnServer<T>(
  env: Environment,
  use: (server: RunningServer, settings: Settings) => Promise<T>,
): Promise<T> {
  const serve = async (overrides: Environment): Promise<T> => {
    // A line for each request would bury the command's own output.
    const ROLLYARD_LOG_LEVEL = env.ROLLYARD_LOG_LEVEL || "warn";
    // The command's own webhook is on loopback, whatever else the server may reach.
    const ROLLYARD_ALLOW_HOSTS = [env.ROLLYARD_ALLOW_HOSTS, ...LOOPBACK_RANGES].join(",");
    const settings = readSettings({
      ...env,
      ROLLYARD_LOG_LEVEL,
      ROLLYARD_ALLOW_HOSTS,
      ...overrides,
    });
    const server = await startServer(settings);
    try {
      return await use(server, settings);
    } finally {
      await server.close();
    }
  };
  // Rows and blobs must last equally long, so a store is thrown away whole or not at all.
  if (env.ROLLYARD_DATA || env.DATABASE_URL) return serve({});
  await removeAbandonedScratch();
  return withScratchFolder((folder) =>
    serve({ ROLLYARD_DATA: folder, S3_BUCKET: undefined, S3_ENDPOINT: undefined }),
  );
}

export function onFreePort(env: Environment): Environment {
  return { ...env, PORT: env.PORT || "0" };
}

/** A name that an earlier command on the same store has not used. */
export function freshName(prefix: string): string {
  return `${prefix}-${Date.now().toString(36)}`;
}
