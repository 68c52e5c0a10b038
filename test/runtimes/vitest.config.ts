import { defineConfig } from "vitest/config";
import { apiSuite, common } from "../../vitest.config.ts";

const SETUP = "test/runtimes/bundle.ts";

export default defineConfig({
  test: {
    ...common,
    // The suite on Node is part of `npm test`.
    projects: [
      apiSuite("deno", SETUP),
      apiSuite("workerd", SETUP),
      {
        test: {
          ...common,
          name: "runtimes",
          testTimeout: 120_000,
          globalSetup: [SETUP],
          include: ["test/runtimes/*.test.ts"],
        },
      },
    ],
  },
});
