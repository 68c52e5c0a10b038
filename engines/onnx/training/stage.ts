import type { FloatTensor, Tensors } from "../../models/floats.ts";
import type { Graph, Value } from "../graph/graph.ts";
import type { Compiler, Feeds } from "../graph/program.ts";

export interface StageResult {
  outputs: FloatTensor[];
  /** What `backward` needs, if that was asked for. */
  activations: Feeds | null;
}

/** A part of the model as two programs: the second reads the activations that the first kept. */
export interface Stage {
  forward(feeds: Feeds, keep: boolean): Promise<StageResult>;
  /** The derivative by each variable. Activations that were not kept are computed again. */
  backward(feeds: Feeds, activations: Feeds | null, upstream: FloatTensor): Promise<Tensors>;
}

/** Only the first output is differentiated. */
export async function compileStage(
  compiler: Compiler,
  graph: Graph,
  outputs: [Value, ...Value[]],
  variables: Value[],
): Promise<Stage> {
  const firstBackwardNode = graph.nodes.length;
  const derivatives = graph.differentiate(outputs[0], graph.input("upstream"), variables);
  const wanted = [...derivatives.values()];
  const { sources } = graph.slice(wanted, firstBackwardNode);
  const kept = sources.filter((value) => !graph.inputs.has(value) && !graph.constants.has(value));
  const outputsAndKept = [...new Set([...outputs, ...kept])];
  const runForward = await compiler.compile(graph, outputsAndKept);
  const runBackward = await compiler.compile(graph, wanted, firstBackwardNode);

  return {
    async forward(feeds, keep) {
      const results = await runForward(feeds, keep ? outputsAndKept : outputs);
      return {
        outputs: outputs.map((output) => results.floats(output)),
        activations: keep ? results.tensors : null,
      };
    },
    async backward(feeds, activations, upstream) {
      const known = activations ?? (await runForward(feeds)).tensors;
      const results = await runBackward({ ...feeds, ...known, upstream });
      return new Map([...derivatives].map(([name, value]) => [name, results.floats(value)]));
    },
  };
}
