export interface FloatTensor {
  shape: readonly number[];
  data: Float32Array;
}

export type Tensors = Map<string, FloatTensor>;

export function tensorNamed(tensors: Tensors, name: string): FloatTensor {
  const tensor = tensors.get(name);
  if (!tensor) throw new Error(`There is no tensor "${name}".`);
  return tensor;
}

export function zerosLike(tensors: Tensors): Tensors {
  const zeros: Tensors = new Map();
  for (const [name, { shape, data }] of tensors) {
    zeros.set(name, { shape, data: new Float32Array(data.length) });
  }
  return zeros;
}

export function widenBfloat16(halves: Uint16Array): Float32Array {
  const bits = new Uint32Array(halves.length);
  for (let index = 0; index < halves.length; index++) {
    bits[index] = (halves[index] as number) << 16;
  }
  return new Float32Array(bits.buffer);
}

function float16Value(bits: number): number {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = (bits & 0x3ff) / 1024;
  if (exponent === 0) return sign * fraction * 2 ** -14;
  if (exponent === 0x1f) return fraction === 0 ? sign * Infinity : Number.NaN;
  return sign * (1 + fraction) * 2 ** (exponent - 15);
}

let float16Values: Float32Array | undefined;

export function widenFloat16(halves: Uint16Array): Float32Array {
  float16Values ??= Float32Array.from({ length: 2 ** 16 }, (_, bits) => float16Value(bits));
  const floats = new Float32Array(halves.length);
  for (let index = 0; index < halves.length; index++) {
    floats[index] = float16Values[halves[index] as number] as number;
  }
  return floats;
}
