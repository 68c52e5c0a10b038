import { invalid, messageOf } from "../../schemas/problem.ts";
import type { RegexReward } from "../../schemas/rewards/regex.ts";
import { oneByOne, type RewardKind } from "./scorer.ts";

async function compile({ pattern, flags }: RegexReward) {
  return (await import("./regex/pattern.ts")).compilePattern(pattern, flags);
}

/** 1 if the pattern matches anywhere in the reply, reasoning included. */
export const regex: RewardKind<RegexReward> = {
  async prepare(_context, spec) {
    await compile(spec).catch((error: unknown) => {
      throw invalid(`pattern: ${messageOf(error)}. Write it as in JavaScript, without slashes.`);
    });
    return spec;
  },
  needs: async (_scope, spec) => (Number.isFinite((await compile(spec)).cost) ? [] : ["threads"]),
  open: ({ platform }, spec) =>
    oneByOne(({ text }, { signal }) => platform.sandboxes.run({ ...spec, text }, signal)),
};
