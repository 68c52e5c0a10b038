// Each operation checks how large its result would be before it computes it.
import {
  absolute,
  add,
  asInteger,
  bitsOf,
  divide,
  floor,
  fraction,
  fromDoubles,
  I,
  invert,
  isReal,
  isZero,
  MAX_BITS,
  magnitudeOf,
  multiply,
  NoValue,
  type Numeric,
  negate,
  ONE,
  ROOT_PRECISION,
  reduced,
  sizeOf,
  subtract,
  TooLarge,
  timesPowerOfTwo,
  toDoubles,
  WORKING_BITS,
  ZERO,
} from "./numeric.ts";

const MAX_ROOT_DEGREE = 12n;
const HALF = fraction(1n, 2n);

function integerPower(base: Numeric, exponent: bigint): Numeric {
  if (exponent < 0n) return integerPower(invert(base), -exponent);
  if (isZero(base)) return exponent === 0n ? ONE : base;
  const isUnit = base.den === 1n && absolute(base.re) + absolute(base.im) === 1n;
  const times = isUnit ? exponent % 4n : exponent;
  const bitsEach = base.precision === Infinity ? sizeOf(base) - 1 : Math.abs(magnitudeOf(base));
  if (Number(times) * Math.max(1, bitsEach) > MAX_BITS) throw new TooLarge();
  let result = ONE;
  for (const bit of times.toString(2)) {
    result = multiply(result, result);
    if (bit === "1") result = multiply(result, base);
  }
  return result;
}

/** Rounded down, by Newton's method from above. The root of the leading half is its first guess. */
function integerRoot(n: bigint, degree: bigint): bigint {
  const bits = BigInt(bitsOf(n)) / degree + 1n;
  const half = bits / 2n;
  let root = bits <= 8n ? 1n << bits : (integerRoot(n >> (half * degree), degree) + 1n) << half;
  for (;;) {
    const next = ((degree - 1n) * root + n / root ** (degree - 1n)) / degree;
    if (next >= root) return root;
    root = next;
  }
}

function positiveRoot({ re, den, precision }: Numeric, degree: bigint): Numeric {
  if (bitsOf(re) + bitsOf(den) * Number(degree) > MAX_BITS / 4) throw new TooLarge();
  const shift = BigInt(WORKING_BITS);
  const radicand = (re * den ** (degree - 1n)) << (shift * degree);
  const root = integerRoot(radicand, degree);
  if (root ** degree === radicand) return fraction(root >> shift, den, precision);
  return fraction(root, den << shift, Math.min(precision, ROOT_PRECISION));
}

function power(rawBase: Numeric, rawExponent: Numeric): Numeric {
  const base = reduced(rawBase);
  const whole = asInteger(rawExponent);
  if (whole !== null) return integerPower(base, whole);
  const exponent = reduced(rawExponent);
  if (isZero(base) && exponent.re > 0n) return base;
  if (isReal(base) && isReal(exponent) && exponent.den <= MAX_ROOT_DEGREE && !isZero(base)) {
    const root = positiveRoot({ ...base, re: absolute(base.re) }, exponent.den);
    if (base.re > 0n) return integerPower(root, exponent.re);
    if (exponent.den % 2n === 1n) return integerPower(negate(root), exponent.re);
    if (exponent.den === 2n) return integerPower(multiply(root, I), exponent.re);
  }
  return exp(multiply(exponent, ln(base)));
}

function exp(x: Numeric): Numeric {
  const [re, im] = toDoubles(x);
  const twos = Math.round(re / Math.LN2);
  if (Math.abs(twos) > MAX_BITS) throw new TooLarge();
  const modulus = Math.exp(re - twos * Math.LN2);
  const turned = fromDoubles(modulus * atAngle(Math.cos, im), modulus * atAngle(Math.sin, im));
  return timesPowerOfTwo(turned, twos);
}

function ln(x: Numeric): Numeric {
  const excess = subtract(x, ONE);
  if (isZero(excess)) return ZERO;
  if (isReal(x) && magnitudeOf(excess) < -2) return ofReal(Math.log1p)(excess);
  const twos = Math.abs(magnitudeOf(x)) > 500 ? magnitudeOf(x) : 0;
  const [re, im] = toDoubles(timesPowerOfTwo(x, -twos));
  return fromDoubles(Math.log(Math.hypot(re, im)) + twos * Math.LN2, Math.atan2(im, re));
}

/** So that sin π is 0, although no double is π. */
function atAngle(wave: (angle: number) => number, angle: number): number {
  if (Math.abs(angle) > 1e9) throw new TooLarge();
  const value = wave(angle);
  return Math.abs(value) < Math.abs(angle) * 1e-15 ? 0 : value;
}

function ofReal(compute: (x: number) => number): (x: Numeric) => Numeric {
  return (x) => {
    if (!isReal(x)) throw new NoValue();
    if (!isZero(x) && Math.abs(magnitudeOf(x)) > 800) throw new TooLarge();
    return fromDoubles(compute(toDoubles(x)[0]));
  };
}

/** first · (first + 1) · … · last */
function productOfRange(first: bigint, last: bigint): bigint {
  if (first >= last) return first === last ? first : 1n;
  const middle = (first + last) >> 1n;
  return productOfRange(first, middle) * productOfRange(middle + 1n, last);
}

function naturalOf(x: Numeric): bigint {
  const n = asInteger(x);
  if (n === null || n < 0n) throw new NoValue();
  return n;
}

function factorial(x: Numeric): Numeric {
  const n = naturalOf(x);
  if (Number(n) * bitsOf(n) > MAX_BITS) throw new TooLarge();
  return fraction(productOfRange(1n, n));
}

function binomial(top: Numeric, bottom: Numeric): Numeric {
  const [n, k] = [naturalOf(top), naturalOf(bottom)];
  if (k > n) return ZERO;
  const fewer = 2n * k < n ? k : n - k;
  if (Number(fewer) * bitsOf(n) > MAX_BITS) throw new TooLarge();
  return fraction(productOfRange(n - fewer + 1n, n), productOfRange(1n, fewer));
}

function abs(x: Numeric): Numeric {
  if (isReal(x)) return { ...x, re: absolute(x.re) };
  return power(multiply(x, { ...x, im: -x.im }), HALF);
}

const sin = ofReal((x) => atAngle(Math.sin, x));
const cos = ofReal((x) => atAngle(Math.cos, x));

/** Those that are written by their name, before one argument. */
export const FUNCTIONS = {
  sin,
  cos,
  tan: (x) => divide(sin(x), cos(x)),
  cot: (x) => divide(cos(x), sin(x)),
  sec: (x) => invert(cos(x)),
  csc: (x) => invert(sin(x)),
  arcsin: ofReal(Math.asin),
  arccos: ofReal(Math.acos),
  arctan: ofReal(Math.atan),
  arccot: ofReal((x) => Math.PI / 2 - Math.atan(x)),
  arcsec: ofReal((x) => Math.acos(1 / x)),
  arccsc: ofReal((x) => Math.asin(1 / x)),
  sinh: ofReal(Math.sinh),
  cosh: ofReal(Math.cosh),
  tanh: ofReal(Math.tanh),
  exp,
  ln,
  abs,
  floor: (x) => fraction(floor(x)),
  ceil: (x) => fraction(-floor(negate(x))),
} satisfies Record<string, (x: Numeric) => Numeric>;

export const OPERATIONS = {
  ...FUNCTIONS,
  add,
  subtract,
  multiply,
  divide,
  negate,
  power,
  factorial,
  binomial,
};
export type Operation = keyof typeof OPERATIONS;
