// The inputs that tell a layer where each token stands and what it may attend to.

import type { Architecture, Llama3Scaling } from "../../models/architecture.ts";
import type { Feeds } from "../graph/program.ts";

/** Added to a score to hide it. Finite, so that no sum or product gives NaN. */
export const HIDDEN = -1e30;

/** Llama 3 slows long wavelengths by `factor`, keeps short ones, and blends those between. */
function scaleFrequency(frequency: number, scaling: Llama3Scaling): number {
  const { factor, low_freq_factor: low, high_freq_factor: high } = scaling;
  const turns = (scaling.original_max_position_embeddings * frequency) / (2 * Math.PI);
  if (turns >= high) return frequency;
  const kept = turns <= low ? 0 : (turns - low) / (high - low);
  return kept * frequency + ((1 - kept) * frequency) / factor;
}

// Rounded to 32 bits where transformers rounds: at late positions the difference shows.
function rotaryFrequencies({ headSize, ropeTheta, ropeScaling }: Architecture): Float32Array {
  return Float32Array.from({ length: headSize / 2 }, (_, pair) => {
    const exponent = Math.fround((2 * pair) / headSize);
    const frequency = Math.fround(1 / Math.fround(ropeTheta ** exponent));
    return ropeScaling ? scaleFrequency(frequency, ropeScaling) : frequency;
  });
}

export function rotaryFeeds(architecture: Architecture, positions: readonly number[]): Feeds {
  const frequencies = rotaryFrequencies(architecture);
  const cos = new Float32Array(positions.length * frequencies.length);
  const sin = new Float32Array(cos.length);
  let index = 0;
  for (const position of positions) {
    for (const frequency of frequencies) {
      const angle = Math.fround(position * frequency);
      cos[index] = Math.cos(angle);
      sin[index] = Math.sin(angle);
      index++;
    }
  }
  const shape = [1, positions.length, frequencies.length];
  return { cos: { shape, data: cos }, sin: { shape, data: sin } };
}

/**
 * Lays out `rows` rows of new tokens. In each row a token sees itself and its ancestors:
 * `parents[token]` is the earlier token that it follows, or -1.
 */
export function attentionFeeds(
  architecture: Architecture,
  rows: number,
  parents: readonly number[],
): Feeds {
  const group = architecture.heads / architecture.kvHeads;
  const tokens = parents.length;
  const mask = new Float32Array(tokens * group * tokens).fill(HIDDEN);
  for (const [token, parent] of parents.entries()) {
    for (let head = 0; head < group; head++) {
      const start = (token * group + head) * tokens;
      const parentStart = parent * group * tokens;
      if (parent >= 0) mask.copyWithin(start, parentStart, parentStart + token);
      mask[start + token] = 0;
    }
  }
  return {
    rows: { shape: [1], data: BigInt64Array.of(BigInt(rows)) },
    mask: { shape: [tokens * group, tokens], data: mask },
  };
}
