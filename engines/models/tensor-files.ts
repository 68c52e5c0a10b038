// Safetensors files on disk, a tensor at a time: a whole file may not fit in one buffer.

import { type FileHandle, open, writeFile } from "node:fs/promises";
import { bytesOf } from "../../schemas/bytes.ts";
import { ModelError } from "../../schemas/generation.ts";
import {
  encodeHeader,
  LENGTH_PREFIX_BYTES,
  parseHeader,
  readHeaderLength,
  SafetensorsError,
  type TensorLayout,
} from "../../schemas/safetensors.ts";
import { explainUnreadable, isMissing } from "./files.ts";
import { type Tensors, widenBfloat16, widenFloat16 } from "./floats.ts";
import { elementCount, type Shapes } from "./layout.ts";

const BYTES_PER_ELEMENT: Record<string, number> = { F32: 4, BF16: 2, F16: 2 };
const MAX_READ_BYTES = 2 ** 30;
const FETCH_AGAIN = "Download or save it again.";

export interface StoredTensor {
  path: string;
  dtype: string;
  shape: number[];
  start: number;
  bytes: number;
}

export type TensorIndex = Map<string, StoredTensor>;

async function readRange(file: FileHandle, start: number, length: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(length);
  for (let filled = 0; filled < length; ) {
    const wanted = Math.min(length - filled, MAX_READ_BYTES);
    const { bytesRead } = await file.read(bytes, filled, wanted, start + filled);
    if (bytesRead === 0) throw new SafetensorsError("it ends early");
    filled += bytesRead;
  }
  return bytes;
}

async function withFile<T>(path: string, use: (file: FileHandle) => Promise<T>): Promise<T> {
  let file: FileHandle | undefined;
  try {
    file = await open(path);
    return await use(file);
  } catch (error) {
    if (isMissing(error)) throw new ModelError(`${path} is missing. ${FETCH_AGAIN}`);
    if (!(error instanceof SafetensorsError)) throw explainUnreadable(error, path);
    throw new ModelError(`${path} is truncated or damaged: ${error.message}. ${FETCH_AGAIN}`);
  } finally {
    await file?.close();
  }
}

export function indexTensorFile(
  path: string,
): Promise<{ index: TensorIndex; metadata: Record<string, string> }> {
  return withFile(path, async (file) => {
    const { size } = await file.stat();
    const headerBytes = readHeaderLength(await readRange(file, 0, LENGTH_PREFIX_BYTES), size);
    const dataStart = LENGTH_PREFIX_BYTES + headerBytes;
    const json = await readRange(file, LENGTH_PREFIX_BYTES, headerBytes);
    const { entries, metadata } = parseHeader(json, size - dataStart);
    const index: TensorIndex = new Map();
    for (const [name, { dtype, shape, data_offsets }] of entries) {
      const [start, end] = data_offsets;
      index.set(name, { path, dtype, shape, start: dataStart + start, bytes: end - start });
    }
    return { index, metadata };
  });
}

function faultOf(stored: StoredTensor | undefined, shape: number[]): string | null {
  if (!stored) return `is missing. ${FETCH_AGAIN}`;
  const width = BYTES_PER_ELEMENT[stored.dtype];
  if (!width) return `is ${stored.dtype}. Use unquantised weights in BF16, F16 or F32.`;
  if (String(stored.shape) !== String(shape)) {
    return `has shape [${stored.shape}], not [${shape}]. Use weights saved for this configuration.`;
  }
  if (stored.bytes !== elementCount(shape) * width) return `has the wrong size. ${FETCH_AGAIN}`;
  return null;
}

/** The stored tensors in the order of `shapes`. Throws unless they are exactly those. */
export function matchTensors(index: TensorIndex, shapes: Shapes, folder: string): TensorIndex {
  const matched: TensorIndex = new Map();
  for (const [name, shape] of shapes) {
    const stored = index.get(name);
    const fault = faultOf(stored, shape);
    if (fault) throw new ModelError(`In ${folder}, tensor "${name}" ${fault}`);
    matched.set(name, stored as StoredTensor);
  }
  for (const name of index.keys()) {
    if (shapes.has(name)) continue;
    throw new ModelError(
      `In ${folder}, tensor "${name}" has no place in the configured model, and ignoring it ` +
        "could change the results. Use weights saved for this configuration.",
    );
  }
  return matched;
}

function toFloats(dtype: string, { buffer }: Uint8Array): Float32Array {
  if (dtype === "F32") return new Float32Array(buffer);
  const halves = new Uint16Array(buffer);
  return dtype === "BF16" ? widenBfloat16(halves) : widenFloat16(halves);
}

/** Reads the tensors that `matchTensors` returned, as 32-bit floats. */
export async function readTensors(index: TensorIndex): Promise<Tensors> {
  const tensors: Tensors = new Map();
  const paths = new Set([...index.values()].map(({ path }) => path));
  for (const path of paths) {
    await withFile(path, async (file) => {
      for (const [name, stored] of index) {
        if (stored.path !== path) continue;
        const bytes = await readRange(file, stored.start, stored.bytes);
        tensors.set(name, { shape: stored.shape, data: toFloats(stored.dtype, bytes) });
      }
    });
  }
  return tensors;
}

export async function writeTensorFile(
  path: string,
  tensors: Tensors,
  metadata: Record<string, string> = { format: "pt" },
): Promise<void> {
  const layouts = new Map<string, TensorLayout>();
  for (const [name, { shape }] of tensors) layouts.set(name, { dtype: "F32", shape: [...shape] });
  const body = [...tensors.values()].map(({ data }) => bytesOf(data));
  await writeFile(path, [encodeHeader(layouts, metadata), ...body]);
}
