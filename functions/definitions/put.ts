import { putDefinition } from "../../db/definitions.ts";
import type { Definition } from "../../db/tables/definitions.ts";
import { Name } from "../../schemas/common.ts";
import type { DefinitionKind, PolicySpec, RewardInput } from "../../schemas/definitions.ts";
import { Problem } from "../../schemas/problem.ts";
import { validate } from "../../schemas/validate.ts";
import { importDataset } from "../datasets/import.ts";
import { readJsonLines } from "../datasets/json-lines.ts";
import { sha256Of } from "../hash.ts";
import { AddressRefused } from "../outbound.ts";
import type { Context } from "../platform.ts";
import { ensureBuiltIn } from "./lookup.ts";

async function prepareName({ scope }: Context, kind: DefinitionKind, name: string): Promise<void> {
  validate(Name, name, `The name of the ${kind}`);
  await ensureBuiltIn(scope, kind, name);
}

export async function putPolicy(
  context: Context,
  name: string,
  spec: PolicySpec,
): Promise<Definition<"policy">> {
  await prepareName(context, "policy", name);
  await context.platform.localModels?.inspect(spec.model);
  const sha256 = sha256Of(JSON.stringify(spec));
  return putDefinition(context.scope, { kind: "policy", name, spec, sha256 });
}

export async function putReward(
  context: Context,
  name: string,
  input: RewardInput,
): Promise<Definition<"reward">> {
  const { platform, scope } = context;
  await prepareName(context, "reward", name);
  const identity = { kind: "reward", name, sha256: sha256Of(JSON.stringify(input)) } as const;
  if (input.kind !== "webhook") return putDefinition(scope, { ...identity, spec: input });

  const { secret, ...spec } = input;
  await platform.outbound.check(spec.url).catch((error: unknown) => {
    if (!(error instanceof AddressRefused)) throw error;
    throw new Problem(400, "address_refused", `url: ${error.message}`);
  });
  const sealed_secret = await platform.secrets.seal(secret, scope.projectId);
  return putDefinition(scope, { ...identity, spec, sealed_secret });
}

export async function putDataset(
  context: Context,
  name: string,
  file: AsyncIterable<Uint8Array>,
): Promise<Definition<"dataset">> {
  await prepareName(context, "dataset", name);
  return importDataset(context.scope, name, readJsonLines(file));
}
