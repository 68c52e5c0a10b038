import type { RewardSpec } from "../../schemas/rewards/reward.ts";
import { exact } from "./exact.ts";
import type { RewardKind } from "./scorer.ts";
import { webhook } from "./webhook.ts";

type Kinds = { [Spec in RewardSpec as Spec["kind"]]: RewardKind<Spec> };

// biome-ignore format: a line for each kind
const KINDS: Kinds = {
  exact,
  webhook,
};

export function kindOf(spec: RewardSpec): RewardKind<RewardSpec> {
  return KINDS[spec.kind];
}
