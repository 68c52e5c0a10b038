import { deriveSeed } from "../../../schemas/random.ts";
import type { ControlPart } from "../recipe.ts";

const ROUNDS = 6;

/**
 * Where a seeded shuffle of `size` items puts `index`, without holding the shuffle: a Feistel
 * network over the next even power of two, applied again until the result is in range.
 */
function shuffledIndex(index: number, size: number, seed: number): number {
  const halfSize = 2 ** Math.max(1, Math.ceil(Math.log2(size) / 2));
  let position = index;
  do {
    let [left, right] = [Math.floor(position / halfSize), position % halfSize];
    for (let round = 0; round < ROUNDS; round++) {
      [left, right] = [right, left ^ (deriveSeed(seed, round, right) % halfSize)];
    }
    position = left * halfSize + right;
  } while (position >= size);
  return position;
}

/** Every task once per epoch, in a new order each time. A run stores only how many it has drawn. */
export const shuffledEpochs: ControlPart = {
  name: "shuffled-epochs",
  draw(position, { taskCount, n, seed }) {
    const epochSeed = deriveSeed(seed, "epoch", Math.floor(position / taskCount));
    return { taskIndex: shuffledIndex(position % taskCount, taskCount, epochSeed), n };
  },
};
