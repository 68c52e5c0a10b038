import type { Scope } from "../../db/scope.ts";
import type { Definition } from "../../db/tables/definitions.ts";
import type { DefinitionKind, PinnedDefinition } from "../../schemas/definitions.ts";
import { requireDefinition } from "./lookup.ts";

/** Lets rollouts that were claimed together read each definition once. */
export class DefinitionCache {
  readonly #loads = new Map<string, Promise<unknown>>();

  get<Kind extends DefinitionKind>(
    scope: Scope,
    kind: Kind,
    pinned: PinnedDefinition,
  ): Promise<Definition<Kind>> {
    const key = [scope.projectId, kind, pinned.name, pinned.version].join(" ");
    const load = this.#loads.get(key) ?? requireDefinition(scope, kind, pinned);
    this.#loads.set(key, load);
    return load as Promise<Definition<Kind>>;
  }
}
