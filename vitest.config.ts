import { defineConfig } from "vitest/config";

export const common = {
  testTimeout: 60_000,
  hookTimeout: 120_000,
  maxWorkers: 2,
  env: { ORT_DISABLE_TELEMETRY: "1", AWS_EC2_METADATA_DISABLED: "true" },
};

/** The one API suite, against a server on `runtime`. */
export function apiSuite(runtime: string) {
  return {
    test: {
      ...common,
      name: `api on ${runtime}`,
      include: ["test/api/**/*.test.ts"],
      globalSetup: ["test/helpers/shared-server.ts"],
      provide: { runtime },
    },
  };
}

export default defineConfig({
  test: {
    ...common,
    globalSetup: ["test/helpers/empty-database.ts"],
    projects: [
      apiSuite("node"),
      {
        test: {
          ...common,
          name: "parts",
          include: ["test/**/*.test.ts"],
          exclude: ["test/api/**", "test/runtimes/**"],
        },
      },
    ],
  },
});
