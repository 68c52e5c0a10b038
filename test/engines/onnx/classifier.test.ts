import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { resolveModel } from "../../../engines/models/resolve.ts";
import { toBatches } from "../../../engines/onnx/classifier/batches.ts";
import { headOf, readClassifierConfig } from "../../../engines/onnx/classifier/config.ts";
import { openEncoder } from "../../../engines/onnx/classifier/encoder.ts";
import { classifierSelection, locateFiles } from "../../../engines/onnx/classifier/files.ts";
import { onnxModels } from "../../../infra/node/local-models.ts";
import { readSettings } from "../../../infra/node/settings.ts";
import { useScratch } from "../fixtures.ts";
import { HUB_MODEL, TestHub } from "../models/test-hub.ts";
import { IDS, tinyClassifierFiles, writeTinyClassifier } from "../tiny-classifier.ts";

const scratch = useScratch();
afterEach(() => vi.unstubAllEnvs());

async function encoderOf(options = {}) {
  const folder = await writeTinyClassifier(scratch.path(), options);
  return openEncoder(folder, await readClassifierConfig(folder));
}

// Seven tokens fit between the special ones. The lengths are those that transformers keeps.
test.each([
  [3, 4, 3, 4],
  [2, 9, 2, 5],
  [9, 2, 5, 2],
  [9, 8, 4, 3],
  [8, 9, 3, 4],
  [4, 4, 3, 4],
  [9, 0, 7, 0],
])("a pair of %d and %d tokens keeps %d and %d", async (first, second, keptFirst, keptSecond) => {
  const encoded = (await encoderOf())(["a ".repeat(first), "b ".repeat(second)]);
  expect(encoded).toEqual({
    ids: [1, ...Array(keptFirst).fill(IDS.a), 2, ...Array(keptSecond).fill(IDS.b), 2],
    typeIds: [...Array(keptFirst + 2).fill(0), ...Array(keptSecond + 1).fill(1)],
    tokens: first + second + 3,
  });
});

test("the model's positions limit the length too, and the tokenizer says which end goes", async () => {
  const encode = await encoderOf({
    config: { model_type: "roberta", max_position_embeddings: 6, pad_token_id: 1 },
    tokenizerConfig: { model_max_length: 1e30, truncation_side: "left" },
  });
  expect(encode(["a b c"]).ids).toEqual([1, IDS.b, IDS.c, 2]);
});

test("a final capital sigma and a rare Chinese character encode as in transformers", async () => {
  expect((await encoderOf())(["AΣ b𠀀c"]).ids).toEqual([1, IDS.aσ, IDS.b, 0, IDS.c, 2]);
});

test("a model with one token type is fed no other", async () => {
  const encode = await encoderOf({ config: { type_vocab_size: 1 } });
  expect(encode(["a", "b"]).typeIds).toEqual([0, 0, 0, 0, 0]);
});

test("the problem type decides what makes probabilities", () => {
  const activationOf = (problem_type, width) => headOf({ problem_type }, width).activation;
  expect(activationOf(null, 2)).toBe("softmax");
  expect(activationOf("multi_label_classification", 2)).toBe("sigmoid");
  expect(activationOf("regression", 1)).toBeNull();
  expect(headOf({}, 2).labels).toEqual(["LABEL_0", "LABEL_1"]);
});

test("batches are bounded, hold rows of like length, and are single without padding", () => {
  const rows = [9, 2000, 10, 2000, 2, 2000].map((length) => ({ ids: Array(length) }));
  const lengths = (canPad) =>
    toBatches(rows, canPad).map((all) => all.map(({ ids }) => ids.length));
  expect(lengths(true)).toEqual([[2000, 2000], [2000], [10, 9], [2]]);
  expect(lengths(false)).toHaveLength(rows.length);
});

test("from the hub come one graph and its tokenizer, which then serve offline", async () => {
  const files = tinyClassifierFiles({ file: "onnx/model.onnx" });
  files.set("onnx/tokenizer.json", files.get("tokenizer.json"));
  files.delete("tokenizer.json");
  const needed = [...files.keys()].sort();
  for (const name of ["model.safetensors", "onnx/model_O2.onnx"]) files.set(name, Uint8Array.of(1));
  const hub = new TestHub(files);
  onTestFinished(() => hub.close());
  vi.stubEnv("HF_ENDPOINT", await hub.listen());
  vi.stubEnv("HF_HUB_CACHE", scratch.path());
  vi.stubEnv("HF_HUB_OFFLINE", undefined);

  await expect(resolveModel(HUB_MODEL, classifierSelection("a.onnx"))).rejects.toThrow("no a.onnx");
  expect(hub.downloads).toEqual([]);
  const folder = await resolveModel(HUB_MODEL, classifierSelection());
  expect(hub.downloads.toSorted()).toEqual(needed);
  expect(await locateFiles(folder)).toEqual({
    graph: `${folder}/onnx/model.onnx`,
    configFolder: folder,
    tokenizerFolder: `${folder}/onnx`,
  });
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  expect(await resolveModel(HUB_MODEL, classifierSelection())).toBe(folder);
});

test("a folder outside the operator's roots is refused", async () => {
  const models = onnxModels(readSettings({ ROLLYARD_MODEL_ROOTS: scratch.path() }));
  const model = await writeTinyClassifier(scratch.path());
  await expect(models.classifier({ model })).rejects.toThrow("ROLLYARD_MODEL_ROOTS");
});
