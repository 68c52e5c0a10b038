import { findFiles, findFolder } from "../../db/files.ts";
import type { Scope } from "../../db/scope.ts";
import type { Definition } from "../../db/tables/definitions.ts";
import { findVersion, type VersionOfRun } from "../../db/training/versions.ts";
import { folderIdOf } from "../../schemas/files.ts";
import { ModelError } from "../../schemas/generation.ts";
import type { Weights } from "../../schemas/learner.ts";
import { invalid, Problem } from "../../schemas/problem.ts";
import type { Context } from "../platform.ts";
import type { WeightsFile, WeightsSource } from "./local-models.ts";

async function listUploadedFiles({ platform, scope }: Context, id: string): Promise<WeightsFile[]> {
  const folder = await findFolder(scope, id);
  if (!folder)
    throw new ModelError(`This project has no folder "${id}". Upload the weights first.`);
  return folder.files.map((file) => ({
    ...file,
    async open() {
      const [stored] = await findFiles(scope, [file.id]);
      if (!stored) throw new ModelError(`The file "${file.name}" of folder "${id}" is gone.`);
      return platform.blobs.stream(stored.blob_key);
    },
  }));
}

export function weightsSourceOf(context: Context, weights: Weights): WeightsSource {
  const id = folderIdOf(weights.uri);
  const listFiles =
    id === null ? null : (): Promise<WeightsFile[]> => listUploadedFiles(context, id);
  return { ...weights, projectId: context.scope.projectId, listFiles };
}

/** The version that the body's `field` asks for; undefined for 0, the base model. */
export async function requireUsableVersion(
  scope: Scope,
  policy: Definition<"policy">,
  version: number,
  field: string,
): Promise<VersionOfRun | undefined> {
  if (version === 0) return undefined;
  const found = await findVersion(scope, policy.name, version);
  const remedy = `GET /v1/policies/${policy.name}/versions lists the versions.`;
  if (!found) {
    throw new Problem(400, "unknown_name", `${field}: there is no version ${version}. ${remedy}`);
  }
  if (found.abandoned) {
    throw new Problem(
      400,
      "version_abandoned",
      `${field}: a rewind abandoned ${version}. ${remedy}`,
    );
  }
  if (found.released) {
    const detail = `${field}: retention has released the weights of ${version}. ${remedy}`;
    throw new Problem(400, "version_gone", detail);
  }
  const trainedOn = found.definition_version ?? 0;
  if (trainedOn < policy.model_since || trainedOn > policy.version) {
    throw invalid(`${field}: ${version} was trained before the policy's model changed. ${remedy}`);
  }
  return found;
}
