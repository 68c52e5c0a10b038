#!/usr/bin/env node
import "./install.js";

process.env.ORT_DISABLE_TELEMETRY ??= "1";
process.env.AWS_EC2_METADATA_DISABLED ??= "true";

const { register } = await import("tsx/esm/api");
register();
await import("./cli.ts");
