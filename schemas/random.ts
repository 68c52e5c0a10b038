// Stored runs draw their task order and seeds from these functions, so their output must never
// change. That is why they are here and not in a dependency.

/** The 32-bit finaliser of MurmurHash3. */
function mix(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

/** A 32-bit seed that depends on every part and on their order. Numbers must be integers. */
export function deriveSeed(...parts: (number | string)[]): number {
  let state = 0;
  const absorb = (word: number): void => {
    state = mix((state + 0x9e3779b9) ^ mix(word));
  };
  for (const part of parts) {
    if (typeof part === "number") {
      absorb(part >>> 0);
      absorb(Math.floor(part / 2 ** 32));
      continue;
    }
    for (let index = 0; index < part.length; index++) absorb(part.charCodeAt(index));
    absorb(part.length);
  }
  return state;
}

/** The number in [0, 1) at one position of a seed's stream. */
export function uniformAt(seed: number, position: number): number {
  return deriveSeed(seed, position) / 2 ** 32;
}

export type Random = () => number;

export function seededRandom(seed: number): Random {
  let position = 0;
  return () => uniformAt(seed, position++);
}

export function shuffled<T>(items: readonly T[], random: Random): T[] {
  const keyed = items.map((item) => ({ item, key: random() }));
  return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
}
