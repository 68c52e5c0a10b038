import { invalid, messageOf } from "../../schemas/problem.ts";
import type { JsonSchemaReward } from "../../schemas/rewards/json-schema.ts";
import { codeOf } from "./sandbox/code-block.ts";
import { oneByOne, type RewardKind, unscored } from "./scorer.ts";

const load = () => import("./json-schema/compile.ts");

/** 1 if the reply is JSON that fits the schema. */
export const jsonSchema: RewardKind<JsonSchemaReward> = {
  async prepare(_context, spec) {
    const { compileSchema } = await load();
    try {
      compileSchema(spec.schema ?? {});
    } catch (error) {
      throw invalid(`schema: ${messageOf(error)}.`);
    }
    return spec;
  },

  async needs(_scope, { schema = {} }) {
    const { backtracks, compileSchema } = await load();
    return backtracks(compileSchema(schema)) ? ["threads"] : [];
  },

  open: ({ platform }, spec) =>
    oneByOne(({ text }, { task, signal }) => {
      const schema = task.metadata.schema ?? spec.schema;
      if (schema === undefined) {
        return unscored(
          'There is no schema. Give the reward "schema" or the task "metadata.schema".',
        );
      }
      const job = {
        kind: spec.kind,
        schema,
        json: codeOf(text),
        timeoutSeconds: spec.timeout_seconds,
      };
      return platform.sandboxes.run(job, signal);
    }),
};
