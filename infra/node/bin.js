#!/usr/bin/env node
import { installIfNeeded } from "./install-if-needed.js";

// A production install, which has no development packages, is complete.
installIfNeeded(new URL("../..", import.meta.url), { withDev: false });

process.env.ORT_DISABLE_TELEMETRY ??= "1";
process.env.AWS_EC2_METADATA_DISABLED ??= "true";

const { register } = await import("tsx/esm/api");
register();
await import("./cli.ts");
