// Forward and backward through the whole model, a block and a stage at a time.

import type { ForwardResult, ForwardSequence } from "../../engine.ts";
import type { Architecture } from "../../models/architecture.ts";
import { type FloatTensor, type Tensors, tensorNamed } from "../../models/floats.ts";
import { EMBEDDING } from "../../models/layout.ts";
import type { Feeds } from "../graph/program.ts";
import { inverseTemperature } from "../transformer/inputs.ts";
import { attentionFeeds, rotaryFeeds } from "../transformer/positions.ts";
import { addInto, addRowsInto, column, gatherRows } from "../transformer/rows.ts";
import type { StageWeights, Weights } from "../transformer/weights.ts";
import { type Block, packSequences, type Target } from "./packing.ts";
import type { Stage } from "./stage.ts";
import type { Stages } from "./stages.ts";

const MAX_LOGITS = 2 ** 23;

export interface TrainerLimits {
  /** Activations kept from forward for backward. Those beyond it are computed again. */
  activationBytes: number;
}

export interface PassParts {
  architecture: Architecture;
  limits: TrainerLimits;
  stages: Stages;
  weights: Weights;
  /** The running totals, with an entry for each trained tensor. */
  gradient: Tensors;
}

/** One stage's forward run, as its backward run needs it. */
interface Visit {
  stage: Stage;
  weights: StageWeights;
  feeds: Feeds;
  activations: Feeds | null;
}

interface BlockRecord {
  block: Block;
  layers: Visit[];
  heads: { targets: Target[]; visit: Visit }[];
}

/** Attention costs the square of a block's size, which must stay small beside the projections. */
function blockTokens({ hiddenSize }: Architecture): number {
  return Math.min(512, Math.max(96, hiddenSize));
}

function sourcesOf(targets: Target[]): number[] {
  return targets.map(({ source }) => source);
}

/** One micro-batch: `forward` once, then `backward` at most once. */
export class Pass {
  readonly results: ForwardResult[];
  private readonly parts: PassParts;
  private readonly sequences: ForwardSequence[];
  private readonly records: BlockRecord[] = [];
  private keptBytes = 0;

  constructor(parts: PassParts, sequences: ForwardSequence[]) {
    this.parts = parts;
    this.sequences = sequences;
    this.results = sequences.map(({ targets }) => ({
      logprobs: new Float32Array(targets.length),
      entropy: new Float32Array(targets.length),
    }));
  }

  async forward(): Promise<void> {
    const { architecture, stages, weights } = this.parts;
    for (const block of packSequences(this.sequences, blockTokens(architecture))) {
      const shared = {
        ...rotaryFeeds(architecture, block.positions),
        ...attentionFeeds(architecture, 1, block.parents),
      };
      const layers: Visit[] = [];
      let hidden = gatherRows(weights.embedding, block.tokens);
      for (const layer of weights.layers) {
        const stage = await stages.layer(layer.adapted, this.trainedInputs(layer));
        const { visit, outputs } = await this.visit(stage, layer, { ...shared, hidden });
        layers.push(visit);
        hidden = outputs[0] as FloatTensor;
      }

      const heads: BlockRecord["heads"] = [];
      const chunk = Math.ceil(MAX_LOGITS / architecture.vocabularySize);
      for (let start = 0; start < block.targets.length; start += chunk) {
        const targets = block.targets.slice(start, start + chunk);
        heads.push({ targets, visit: await this.score(targets, hidden) });
      }
      this.records.push({ block, layers, heads });
    }
  }

  async backward(derivatives: Float32Array[]): Promise<void> {
    const { architecture, gradient } = this.parts;
    const derivativeOf = ({ sequence, index }: Target): number =>
      derivatives[sequence]?.[index] as number;

    for (let record = this.records.shift(); record; record = this.records.shift()) {
      const { block, layers, heads } = record;
      if (block.targets.every((target) => derivativeOf(target) === 0)) continue;
      let upstream: FloatTensor = {
        shape: [block.tokens.length, architecture.hiddenSize],
        data: new Float32Array(block.tokens.length * architecture.hiddenSize),
      };
      for (const { targets, visit } of heads) {
        const byHidden = await this.revisit(visit, column(targets.map(derivativeOf)));
        addRowsInto(upstream, sourcesOf(targets), byHidden);
      }
      for (const visit of layers.reverse()) upstream = await this.revisit(visit, upstream);
      const byEmbedding = gradient.get(EMBEDDING);
      if (byEmbedding) addRowsInto(byEmbedding, block.tokens, upstream);
    }
  }

  private async score(targets: Target[], hidden: FloatTensor): Promise<Visit> {
    const { head } = this.parts.weights;
    const stage = await this.parts.stages.head(this.trainedInputs(head));
    const { visit, outputs } = await this.visit(stage, head, {
      hidden: gatherRows(hidden, sourcesOf(targets)),
      inverseTemperature: column(targets.map(({ temperature }) => inverseTemperature(temperature))),
      targets: { shape: [targets.length, 1], data: Int32Array.from(targets, ({ token }) => token) },
    });
    const [logprobs, entropy] = outputs as [FloatTensor, FloatTensor];
    for (const [row, { sequence, index }] of targets.entries()) {
      const result = this.results[sequence] as ForwardResult;
      result.logprobs[index] = logprobs.data[row] as number;
      result.entropy[index] = entropy.data[row] as number;
    }
    return visit;
  }

  private trainedInputs({ names }: StageWeights): string[] {
    const trained = [...names].filter(([, name]) => this.parts.gradient.has(name));
    return trained.map(([input]) => input);
  }

  private async visit(
    stage: Stage,
    weights: StageWeights,
    inputs: Feeds,
  ): Promise<{ visit: Visit; outputs: FloatTensor[] }> {
    const feeds = { ...weights.feeds, ...inputs };
    const keep = this.keptBytes < this.parts.limits.activationBytes;
    const { outputs, activations } = await stage.forward(feeds, keep);
    for (const { data } of Object.values(activations ?? {})) this.keptBytes += data.byteLength;
    return { visit: { stage, weights, feeds, activations }, outputs };
  }

  /** Adds the stage's share of the gradient, and returns the derivative by its input. */
  private async revisit(visit: Visit, upstream: FloatTensor): Promise<FloatTensor> {
    const derivatives = await visit.stage.backward(visit.feeds, visit.activations, upstream);
    visit.activations = null;
    for (const [input, name] of visit.weights.names) {
      const total = this.parts.gradient.get(name);
      if (total) addInto(total.data, tensorNamed(derivatives, input).data);
    }
    return tensorNamed(derivatives, "hidden");
  }
}
