import { delimiter, resolve } from "node:path";
import ipaddr from "ipaddr.js";
import { z } from "zod";
import type { S3Options } from "../../db/blobs/s3.ts";
import { LOG_LEVELS, type LogLevel } from "../../functions/log.ts";
import { AllowList, LOOPBACK_RANGES } from "../../functions/outbound.ts";
import { validate } from "../../schemas/validate.ts";

export interface Settings {
  host: string;
  port: number;
  dataFolder: string;
  apiKey: string | undefined;
  /** The first encrypts stored secrets; all decrypt. */
  secretKeys: string[];
  databaseUrl: string | undefined;
  s3: S3Options | undefined;
  allowList: AllowList;
  /** Folders that policies and versions may name; null is any. */
  modelRoots: string[] | null;
  concurrency: number;
  rolloutLeaseSeconds: number;
  logLevel: LogLevel;
}

const Variables = z.object({
  PORT: z.coerce.number("use a number").int().min(0).max(65_535).default(8787),
  HOST: z.string().default("127.0.0.1"),
  ROLLYARD_DATA: z.string().default(".rollyard"),
  ROLLYARD_API_KEY: z
    .string()
    .regex(/^[!-~]+$/, "use printable ASCII with no spaces, as it is sent in a header")
    .optional(),
  ROLLYARD_SECRET_KEY: z.string().optional(),
  ROLLYARD_ALLOW_HOSTS: z.string().optional(),
  ROLLYARD_MODEL_ROOTS: z.string().optional(),
  ROLLYARD_CONCURRENCY: z.coerce.number("use a number").int().min(1).max(10_000).default(64),
  ROLLYARD_LEASE_SECONDS: z.coerce.number("use a number").min(0.1).max(3600).default(15),
  ROLLYARD_LOG_LEVEL: z.enum(LOG_LEVELS).default("info"),
  DATABASE_URL: z
    .string()
    .regex(/^postgres(ql)?:\/\//, "use postgres://user:password@host:5432/database")
    .optional(),
  S3_BUCKET: z.string().optional(),
  S3_ENDPOINT: z.url({ protocol: /^https?$/, error: "use an http or https URL" }).optional(),
  AWS_REGION: z.string().optional(),
  AWS_DEFAULT_REGION: z.string().default("us-east-1"),
  AWS_ACCESS_KEY_ID: z.string().optional(),
  AWS_SECRET_ACCESS_KEY: z.string().optional(),
  AWS_SESSION_TOKEN: z.string().optional(),
});
type Variables = z.infer<typeof Variables>;

function isLoopback(host: string): boolean {
  return (
    host === "localhost" || (ipaddr.isValid(host) && ipaddr.process(host).range() === "loopback")
  );
}

function split(list: string | undefined, separator: string): string[] | undefined {
  return list
    ?.split(separator)
    .map((entry) => entry.trim())
    .filter((entry) => entry !== "");
}

function s3OptionsOf(variables: Variables): S3Options | undefined {
  const { S3_BUCKET: bucket, S3_ENDPOINT: endpoint } = variables;
  if (bucket === undefined) {
    if (endpoint !== undefined) throw new Error("S3_ENDPOINT is set. Set S3_BUCKET too.");
    return undefined;
  }
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = variables;
  const sessionToken = variables.AWS_SESSION_TOKEN;
  const credentials =
    accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined;
  return {
    bucket,
    endpoint,
    credentials,
    region: variables.AWS_REGION ?? variables.AWS_DEFAULT_REGION,
  };
}

export function readSettings(env: Record<string, string | undefined>): Settings {
  // Compose and Kubernetes pass a variable that has no value as an empty one.
  const given = Object.fromEntries(Object.entries(env).filter(([, value]) => value !== ""));
  const variables = validate(Variables, given, "A setting");
  // Only this machine's own users can reach a server on loopback, so it may reach what they can.
  const isLocal = isLoopback(variables.HOST);
  const modelRoots = split(variables.ROLLYARD_MODEL_ROOTS, delimiter) ?? (isLocal ? null : []);
  const allowedHosts =
    split(variables.ROLLYARD_ALLOW_HOSTS, ",") ?? (isLocal ? LOOPBACK_RANGES : []);
  return {
    host: variables.HOST,
    port: variables.PORT,
    dataFolder: resolve(variables.ROLLYARD_DATA),
    apiKey: variables.ROLLYARD_API_KEY,
    secretKeys: split(variables.ROLLYARD_SECRET_KEY, ",") ?? [],
    databaseUrl: variables.DATABASE_URL,
    s3: s3OptionsOf(variables),
    allowList: new AllowList(allowedHosts),
    modelRoots: modelRoots?.map((root) => resolve(root)) ?? null,
    concurrency: variables.ROLLYARD_CONCURRENCY,
    rolloutLeaseSeconds: variables.ROLLYARD_LEASE_SECONDS,
    logLevel: variables.ROLLYARD_LOG_LEVEL,
  };
}
