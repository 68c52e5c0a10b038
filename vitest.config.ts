import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/helpers/empty-database.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    env: { ORT_DISABLE_TELEMETRY: "1", AWS_EC2_METADATA_DISABLED: "true" },
  },
});
