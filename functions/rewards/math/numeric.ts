// Complex fractions of BigInts. Irrational values are close fractions that say how close they are.

/** (re + im·i) / den, with den > 0, not always in lowest terms. */
export interface Numeric {
  re: bigint;
  im: bigint;
  den: bigint;
  /** How many leading bits can be trusted: Infinity if it is exact. */
  precision: number;
}

export const MAX_BITS = 40_000;
/** Roots and constants are kept to WORKING_BITS, and trusted to ROOT_PRECISION. */
export const WORKING_BITS = 256;
export const ROOT_PRECISION = 180;
const DOUBLE_PRECISION = 40;
const MAX_REDUCED_BITS = 512;

/** Thrown without a stack trace, as Unreadable is. */
export class NoValue {}
export class TooLarge extends NoValue {}

export function fraction(re: bigint, den = 1n, precision = Infinity): Numeric {
  if (den === 0n) throw new NoValue();
  return { re, im: 0n, den, precision };
}

export const ZERO = fraction(0n);
export const ONE = fraction(1n);
export const I: Numeric = { ...ZERO, im: 1n };

/** From digits with at most one point, such as "12.5". */
export function decimal(digits: string, precision = Infinity): Numeric {
  const [whole = "", places = ""] = digits.split(".");
  return fraction(BigInt(whole + places), 10n ** BigInt(places.length), precision);
}

export const PI = decimal(
  "3.141592653589793238462643383279502884197169399375105820974944592307816406286",
  ROOT_PRECISION,
);
export const E = decimal(
  "2.718281828459045235360287471352662497757247093699959574966967627724076630353",
  ROOT_PRECISION,
);

export function absolute(n: bigint): bigint {
  return n < 0n ? -n : n;
}

/** To within four bits. */
export function bitsOf(n: bigint): number {
  const rounded = Math.abs(Number(n));
  return Number.isFinite(rounded) ? Math.ceil(Math.log2(rounded + 1)) : n.toString(16).length * 4;
}

function numeratorBits({ re, im }: Numeric): number {
  return Math.max(bitsOf(re), bitsOf(im));
}

export function sizeOf(x: Numeric): number {
  return Math.max(numeratorBits(x), bitsOf(x.den));
}

/** Roughly the binary logarithm of the absolute value. */
export function magnitudeOf(x: Numeric): number {
  return numeratorBits(x) - bitsOf(x.den);
}

export function isZero({ re, im }: Numeric): boolean {
  return re === 0n && im === 0n;
}

export function isReal({ im }: Numeric): boolean {
  return im === 0n;
}

/** Drops the bits of an inexact value that mean nothing. */
function trimmed(x: Numeric): Numeric {
  if (x.precision === Infinity) return x;
  const spare = BigInt(Math.min(numeratorBits(x), bitsOf(x.den)) - WORKING_BITS);
  return spare <= 0n ? x : { ...x, re: x.re >> spare, im: x.im >> spare, den: x.den >> spare };
}

function gcd(first: bigint, second: bigint): bigint {
  let [a, b] = [absolute(first), absolute(second)];
  while (b !== 0n) [a, b] = [b, a % b];
  return a;
}

/** In lowest terms, where finding them is cheap. */
export function reduced(x: Numeric): Numeric {
  if (x.den === 1n || bitsOf(x.den) > MAX_REDUCED_BITS) return x;
  const divisor = gcd(gcd(x.den, x.re), x.im);
  return { ...x, re: x.re / divisor, im: x.im / divisor, den: x.den / divisor };
}

export function negate(x: Numeric): Numeric {
  return { ...x, re: -x.re, im: -x.im };
}

export function add(a: Numeric, b: Numeric): Numeric {
  const precision = Math.min(a.precision, b.precision);
  const sum =
    a.den === b.den
      ? { re: a.re + b.re, im: a.im + b.im, den: a.den, precision }
      : {
          re: a.re * b.den + b.re * a.den,
          im: a.im * b.den + b.im * a.den,
          den: a.den * b.den,
          precision,
        };
  if (precision === Infinity || isZero(a) || isZero(b)) return sum;
  // What is left when every trusted bit cancels is rounding error.
  const isNoise = magnitudeOf(sum) < magnitudeOf(a) - precision;
  return isNoise ? { ...ZERO, precision } : trimmed(sum);
}

export function subtract(a: Numeric, b: Numeric): Numeric {
  return add(a, negate(b));
}

export function multiply(a: Numeric, b: Numeric): Numeric {
  return trimmed({
    re: a.re * b.re - a.im * b.im,
    im: a.re * b.im + a.im * b.re,
    den: a.den * b.den,
    precision: Math.min(a.precision, b.precision),
  });
}

export function invert(x: Numeric): Numeric {
  const { re, im, den, precision } = x;
  if (isZero(x)) throw new NoValue();
  if (isReal(x)) return fraction(re < 0n ? -den : den, absolute(re), precision);
  return { re: re * den, im: -im * den, den: re * re + im * im, precision };
}

export function divide(a: Numeric, b: Numeric): Numeric {
  return multiply(a, invert(b));
}

/** Exact values must be the same, others the same to their precision, or `a` within `tolerance`. */
export function areClose(a: Numeric, b: Numeric, tolerance = 0): boolean {
  const difference = subtract(a, b);
  if (isZero(difference)) return true;
  if (tolerance === 0 || isZero(a)) return false;
  return Math.hypot(...toDoubles(divide(difference, a))) <= tolerance;
}

/** Negative if a < b, for real values. */
export function compare(a: Numeric, b: Numeric): number {
  return Math.sign(Number(subtract(a, b).re));
}

export function floor(x: Numeric): bigint {
  if (!isReal(x)) throw new NoValue();
  return asInteger(x) ?? x.re / x.den - (x.re < 0n ? 1n : 0n);
}

export function asInteger(x: Numeric): bigint | null {
  if (x.den === 1n && isReal(x)) return x.re;
  const nearest = (2n * x.re + (x.re < 0n ? -x.den : x.den)) / (2n * x.den);
  return areClose(x, fraction(nearest)) ? nearest : null;
}

export function timesPowerOfTwo(x: Numeric, exponent: number): Numeric {
  const shift = BigInt(Math.abs(exponent));
  return exponent < 0
    ? { ...x, den: x.den << shift }
    : { ...x, re: x.re << shift, im: x.im << shift };
}

/** The real and imaginary parts. */
export function toDoubles({ re, im, den }: Numeric): [number, number] {
  const toDouble = (part: bigint): number => {
    const shift = 64 + bitsOf(den) - bitsOf(part);
    return part === 0n ? 0 : Number((part << BigInt(shift)) / den) * 2 ** -64 * 2 ** (64 - shift);
  };
  return [toDouble(re), toDouble(im)];
}

export function fromDoubles(re: number, im = 0): Numeric {
  const larger = Math.max(Math.abs(re), Math.abs(im));
  if (!Number.isFinite(larger)) throw new NoValue();
  if (larger < 2 ** -900) return { ...ZERO, precision: DOUBLE_PRECISION };
  const exponent = Math.floor(Math.log2(larger)) - 60;
  const scaled = (part: number): bigint => BigInt(Math.round(part * 2 ** -exponent));
  const whole = { re: scaled(re), im: scaled(im), den: 1n, precision: DOUBLE_PRECISION };
  return timesPowerOfTwo(whole, exponent);
}
