import type { RewardSpec } from "../../schemas/rewards/reward.ts";
import { exact } from "./exact.ts";
import { gates } from "./gates.ts";
import { judge } from "./judge/judge.ts";
import { model } from "./model.ts";
import type { RewardKind } from "./scorer.ts";
import { webhook } from "./webhook/webhook.ts";

type Kinds = { [Spec in RewardSpec as Spec["kind"]]: RewardKind<Spec> };

// biome-ignore format: a line for each kind
const KINDS: Kinds = {
  exact,
  judge,
  model,
  gates,
  webhook,
};

export function kindOf(spec: RewardSpec): RewardKind<RewardSpec> {
  return KINDS[spec.kind];
}
