import type { GenerationRequest } from "../../../schemas/generation.ts";
import type { Architecture } from "../../models/architecture.ts";
import { Graph } from "../graph/graph.ts";
import type { Compiler, Feed } from "../graph/program.ts";
import { inverseTemperature } from "../transformer/inputs.ts";
import { column, rowOf, stackRows } from "../transformer/rows.ts";
import type { Weights } from "../transformer/weights.ts";
import { defineDraw, defineTruncatedDraw } from "./draw-graphs.ts";

/** Top-p sorts this many tokens first, and the whole vocabulary only if they fall short. */
const LIKELY_CANDIDATES = 256;

export interface DrawRow extends Pick<GenerationRequest, "temperature" | "topK" | "topP"> {
  hidden: Float32Array;
  uniform: number;
}

export interface Drawn {
  token: number;
  logprob: number;
}

export type Draw = (weights: Weights, rows: DrawRow[]) => Promise<Drawn[]>;
type TruncatedDraw = (logprobs: Float32Array, row: DrawRow) => Promise<Drawn>;

function doubles(values: number[]): Feed {
  return { shape: [values.length, 1], data: Float64Array.from(values) };
}

function isTruncated({ temperature, topK, topP }: DrawRow): boolean {
  return temperature > 0 && (topK > 0 || topP < 1);
}

async function compileTruncatedDraw(compiler: Compiler): Promise<TruncatedDraw> {
  const graph = new Graph();
  const outputs = defineTruncatedDraw(graph);
  const run = await compiler.compile(graph, Object.values(outputs));

  return async (logprobs, { topK, topP, uniform }) => {
    const among = (candidates: number): ReturnType<typeof run> =>
      run({
        logprobs: { shape: [1, logprobs.length], data: logprobs },
        candidates: {
          shape: [1],
          data: BigInt64Array.of(BigInt(Math.min(candidates, logprobs.length))),
        },
        renormalise: doubles([topK > 0 ? 1 : 0]),
        topP: doubles([topP]),
        uniform: doubles([uniform]),
      });
    let results = await among(topK || LIKELY_CANDIDATES);
    const mass = results.floats(outputs.candidateMass).data[0] as number;
    if (topK === 0 && mass <= topP) results = await among(logprobs.length);
    const token = results.integers(outputs.sampled)[0] as number;
    return { token, logprob: logprobs[token] as number };
  };
}

export async function compileDraw(architecture: Architecture, compiler: Compiler): Promise<Draw> {
  const graph = new Graph();
  const { logprobs, sampled, sampledLogprob } = defineDraw(graph, architecture);
  const run = await compiler.compile(graph, [logprobs, sampled, sampledLogprob]);
  const drawTruncated = await compileTruncatedDraw(compiler);

  return async (weights, rows) => {
    const feeds = {
      ...weights.head.feeds,
      hidden: stackRows(rows.map(({ hidden }) => hidden)),
      inverseTemperature: column(rows.map(({ temperature }) => inverseTemperature(temperature))),
      greedy: column(rows.map(({ temperature }) => (temperature === 0 ? 1 : 0))),
      uniform: doubles(rows.map(({ uniform }) => uniform)),
    };
    const fetches = [sampled, sampledLogprob, ...(rows.some(isTruncated) ? [logprobs] : [])];
    const results = await run(feeds, fetches);

    const drawn: Drawn[] = [];
    for (const [index, row] of rows.entries()) {
      const token = results.integers(sampled)[index] as number;
      const logprob = results.floats(sampledLogprob).data[index] as number;
      if (isTruncated(row) && Number.isFinite(logprob)) {
        drawn.push(await drawTruncated(rowOf(results.floats(logprobs), index), row));
      } else {
        drawn.push({ token, logprob });
      }
    }
    return drawn;
  };
}
