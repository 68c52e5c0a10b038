// A value too large to compute acts as an unknown, named by what it is made of. So 7^{7^{7^7}} + 1
// equals 1 + 7^{7^{7^7}}, and not 7^{7^{7^7}}.
import {
  absolute,
  divide,
  fraction,
  invert,
  isReal,
  magnitudeOf,
  type Numeric,
  reduced,
  sizeOf,
  timesPowerOfTwo,
  toDoubles,
} from "./numeric.ts";
import type { Operation } from "./operations.ts";

const LARGE_PRIME = 2n ** 61n - 1n;
const MAX_FACTORED_BITS = 32;
const MAX_TRIAL_FACTOR = 100n;
/** Powers of a prime whose exponents round to the same multiple of this share an unknown. */
const STRIDE = 100n;

export function hashOf(text: string): bigint {
  let hash = 0xcbf29ce484222325n;
  for (let index = 0; index < text.length; index++) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(text.charCodeAt(index))) * 0x9e3779b97f4a7c15n);
    hash ^= hash >> 29n;
  }
  return hash;
}

function digestOf(value: Numeric): string {
  if (value.precision === Infinity) {
    const { re, im, den } = reduced(value);
    return [re, im, den].map((part) => part % LARGE_PRIME).join();
  }
  const twos = 512 * Math.round(magnitudeOf(value) / 512);
  return [twos, ...toDoubles(timesPowerOfTwo(value, -twos)).map((n) => n.toPrecision(9))].join();
}

function unknownNamed(name: string): bigint {
  return hashOf(name) | (1n << 64n);
}

/** Taken prime by prime, so that 4^{10^9} equals 2^{2·10^9} and 4·4^{10^9 - 1}. */
function hugePower(base: bigint, exponent: bigint): Numeric {
  let [rest, product] = [base, 1n];
  for (let trial = 2n; rest > 1n; trial++) {
    const factor = trial > MAX_TRIAL_FACTOR ? rest : trial;
    let times = 0n;
    for (; rest % factor === 0n; rest /= factor) times++;
    if (times === 0n) continue;
    const shifted = times * exponent + STRIDE / 2n;
    const unknown = unknownNamed(`${factor}^${(shifted / STRIDE) % LARGE_PRIME}`);
    product *= unknown * factor ** (shifted % STRIDE);
  }
  return fraction(product);
}

function isExactReal(value: Numeric): boolean {
  return value.precision === Infinity && isReal(value);
}

export function standInFor(name: Operation, operands: Numeric[]): Numeric {
  const [base, exponent] = operands.map(reduced);
  const isWholePower = name === "power" && exponent?.den === 1n && operands.every(isExactReal);
  if (isWholePower && base && base.re > 0n && sizeOf(base) <= MAX_FACTORED_BITS) {
    const times = absolute(exponent.re);
    const power = divide(hugePower(base.re, times), hugePower(base.den, times));
    return exponent.re < 0n ? invert(power) : power;
  }
  const digests = operands.map(digestOf);
  if (name === "add" || name === "multiply") digests.sort();
  return fraction(unknownNamed(`${name} ${digests.join(" ")}`));
}
