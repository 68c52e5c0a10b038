// Scores with a kind of reward on real sandboxes, without a server.
import { afterAll } from "vitest";
import { kindOf } from "../../functions/rewards/kinds.ts";
import { inlineSandboxes } from "../../functions/rewards/sandbox/inline.ts";
import { pythonSandbox } from "../../infra/node/sandbox/python.ts";
import { nodeSandboxes } from "../../infra/node/sandbox/sandboxes.ts";
import { quickJsModule } from "../../infra/node/threads/wasm.ts";
import { RewardSpec } from "../../schemas/rewards/reward.ts";
import { toTask } from "../../schemas/task.ts";

/** CI sets TEST_REQUIRE_SANDBOX, so that it cannot skip the sandbox's tests. */
export async function hasPythonSandbox(): Promise<boolean> {
  const reason = await pythonSandbox().unavailableReason();
  if (reason !== null && process.env.TEST_REQUIRE_SANDBOX) throw new Error(reason);
  return reason === null;
}

/** "inline" is how Deno and Workers run them. */
export function useSandboxes(where: "node" | "inline") {
  const sandboxes = where === "node" ? nodeSandboxes() : inlineSandboxes(quickJsModule);
  afterAll(() => sandboxes.close?.());
  const context = { platform: { sandboxes, stopping: new AbortController().signal } };
  return {
    prepare(input) {
      const spec = RewardSpec.parse(input);
      return kindOf(spec).prepare(context, spec);
    },
    async score(input, task, text, signal = new AbortController().signal) {
      const spec = RewardSpec.parse(input);
      const scorer = await kindOf(spec).open(context, spec);
      const request = { task: toTask({ prompt: "?", ...task }), trajectories: [{ text }], signal };
      return (await scorer(request))[0];
    },
  };
}
