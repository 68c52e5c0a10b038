import { putDefinition } from "../../db/definitions.ts";
import type { Definition } from "../../db/tables/definitions.ts";
import { Name } from "../../schemas/common.ts";
import type { DefinitionKind, PolicyInput } from "../../schemas/definitions.ts";
import { Problem } from "../../schemas/problem.ts";
import type { RewardInput } from "../../schemas/rewards/reward.ts";
import { validate } from "../../schemas/validate.ts";
import { requireSomewhere } from "../capabilities.ts";
import { importDataset } from "../datasets/import.ts";
import { readJsonLines } from "../datasets/json-lines.ts";
import { sha256Of } from "../hash.ts";
import { AddressRefused } from "../outbound.ts";
import type { Context } from "../platform.ts";
import { kindOf } from "../rewards/kinds.ts";
import { needsOfReward } from "../rewards/rewards.ts";
import { hashWebhook } from "../rewards/webhook/secrets.ts";
import { ensureBuiltIn } from "./lookup.ts";

async function prepareName({ scope }: Context, kind: DefinitionKind, name: string): Promise<void> {
  validate(Name, name, `The name of the ${kind}`);
  await ensureBuiltIn(scope, kind, name);
}

async function checkUrl({ platform }: Context, field: string, url: string): Promise<void> {
  await platform.outbound.check(url).catch((error: unknown) => {
    if (!(error instanceof AddressRefused)) throw error;
    throw new Problem(400, "address_refused", `${field}: ${error.message}`);
  });
}

export async function putPolicy(
  context: Context,
  name: string,
  input: PolicyInput,
): Promise<Definition<"policy">> {
  const { platform, scope } = context;
  await prepareName(context, "policy", name);
  const identity = { kind: "policy", name, sha256: sha256Of(JSON.stringify(input)) } as const;
  if (input.kind === "onnx") {
    await platform.localModels?.inspect(input.model);
    return putDefinition(scope, { ...identity, spec: input });
  }

  const { api_key, ...spec } = input;
  for (const [index, url] of spec.urls.entries()) await checkUrl(context, `urls[${index}]`, url);
  const sealed_secret = api_key && (await platform.secrets.seal(api_key, scope.projectId));
  return putDefinition(scope, { ...identity, spec, sealed_secret });
}

/** `origin` is where the request reached this server. */
export async function putReward(
  context: Context,
  name: string,
  input: RewardInput,
  origin: string,
): Promise<Definition<"reward">> {
  const { platform, scope } = context;
  await prepareName(context, "reward", name);
  const identity = { kind: "reward", name } as const;
  if (input.kind !== "webhook") {
    const spec = (await kindOf(input).prepare?.(context, input)) ?? input;
    await requireSomewhere(platform, await needsOfReward(scope, { spec }), "kind");
    return putDefinition(scope, { ...identity, spec, sha256: sha256Of(JSON.stringify(spec)) });
  }

  const { secret, ...spec } = input;
  await checkUrl(context, "url", spec.url);
  const sealed_secret = secret && (await platform.secrets.seal(secret, scope.projectId));
  const sha256 = hashWebhook(spec, secret);
  return putDefinition(scope, {
    ...identity,
    spec,
    sha256,
    sealed_secret,
    callback_origin: origin,
  });
}

export async function putDataset(
  context: Context,
  name: string,
  file: AsyncIterable<Uint8Array>,
): Promise<Definition<"dataset">> {
  await prepareName(context, "dataset", name);
  return importDataset(context.scope, name, readJsonLines(file));
}
