import { sql } from "drizzle-orm";
import { z } from "zod";
import { MARKER_KEY } from "../db/blobs/attach.ts";
import { Problem } from "../schemas/problem.ts";
import { validate } from "../schemas/validate.ts";
import { withDeadline } from "./deadline.ts";
import { causeOf } from "./log.ts";
import type { Platform } from "./platform.ts";

const PROBE_SECONDS = 2;

// Other parameters are let through: load balancers add their own.
const HealthQuery = z.object({ probe: z.enum(["liveness", "readiness"]).default("liveness") });

async function probe(platform: Platform, what: string, use: () => Promise<unknown>): Promise<void> {
  const onTimeout = (): Error => new Error(`It did not answer within ${PROBE_SECONDS} s.`);
  try {
    await withDeadline({ seconds: PROBE_SECONDS, onTimeout, signal: platform.stopping }, use);
  } catch (error) {
    // Anyone may ask, and the cause may name a host.
    platform.log("warn", `${what} cannot be used.`, { cause: causeOf(error) });
    throw new Problem(503, "not_ready", `${what} cannot be used. The server's log says why.`, 1);
  }
}

/** Liveness needs only the process, so that an outage of a store restarts no instance. */
export async function checkHealth(platform: Platform, query: object): Promise<void> {
  if (validate(HealthQuery, { ...query }, "The query").probe === "liveness") return;
  if (platform.stopping.aborted) {
    throw new Problem(503, "not_ready", "This instance is shutting down.", 1);
  }
  const marker = { key: MARKER_KEY, offset: 0, length: 1 };
  await Promise.all([
    probe(platform, "The database", async () => platform.db.execute(sql`select 1`)),
    probe(platform, "The blob store", () => platform.blobs.read(marker)),
  ]);
}
