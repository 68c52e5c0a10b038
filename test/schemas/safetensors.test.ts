import fc from "fast-check";
import { expect, test } from "vitest";
import { concatBytes } from "../../schemas/bytes.ts";
import {
  decodeSafetensors,
  encodeSafetensors,
  SafetensorsError,
} from "../../schemas/safetensors.ts";

function fileWith(header: unknown, data = new Uint8Array(8)) {
  const json = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  return concatBytes([new Uint8Array(BigUint64Array.of(BigInt(json.length)).buffer), json, data]);
}

const tensorOf = (dtype) => (data) => ({ dtype, shape: [data.length], data });
const tensors = fc.dictionary(
  fc.string().filter((name) => name !== "__proto__"),
  fc.oneof(
    fc.uint8Array().map(tensorOf("U8")),
    fc.uint16Array().map(tensorOf("BF16")),
    fc.int32Array().map(tensorOf("I32")),
    fc.float32Array().map(tensorOf("F32")),
  ),
);
const files = fc.record({
  tensors: tensors.map((byName) => new Map(Object.entries(byName))),
  metadata: fc.record({ note: fc.string({ unit: "binary" }) }),
});

test("tensors come back as they were, wherever the file lies in its buffer", () => {
  const property = fc.property(files, fc.nat(7), (content, offset) => {
    const placed = concatBytes([new Uint8Array(offset), encodeSafetensors(content)]);
    expect(decodeSafetensors(placed.subarray(offset))).toEqual(content);
  });
  fc.assert(property, { seed: 1 });
});

test("a file with any byte changed is read, or refused as not safetensors", () => {
  const property = fc.property(files, fc.nat(), fc.nat(255), (content, position, value) => {
    const file = encodeSafetensors(content);
    file[position % file.length] = value;
    try {
      decodeSafetensors(file);
    } catch (error) {
      expect(error).toBeInstanceOf(SafetensorsError);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

const pair = { dtype: "I32", shape: [2], data_offsets: [0, 8] };

test("data is little-endian, and needs no padding or metadata before it", () => {
  const file = fileWith({ pair }, Uint8Array.of(1, 1, 0, 0, 255, 255, 255, 255));
  expect(decodeSafetensors(file).tensors.get("pair").data).toEqual(Int32Array.of(257, -1));
});

test.each([
  [null, "header"],
  [[], "header"],
  [7, "header"],
  [{ __metadata__: { count: 1 } }, "header"],
  [{ pair: { ...pair, shape: [-2, -1] } }, "header"],
  [{ pair: { ...pair, shape: [3] } }, "shape"],
  [{ pair: { ...pair, dtype: "I64" } }, "I64, not one of"],
  [{ pair: { ...pair, dtype: "constructor" } }, "not one of"],
  [{ pair: { ...pair, data_offsets: [4, 12] } }, "past the end"],
  [{ pair, twin: pair }, "share"],
  ["[".repeat(65), "64 levels"],
])("the header %j is refused", (header, cause) => {
  expect(() => decodeSafetensors(fileWith(header))).toThrow(cause);
});
