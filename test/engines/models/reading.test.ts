import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { indexTensorFile, readTensors } from "../../../engines/models/tensor-files.ts";
import { readTextFiles } from "../../../engines/models/text-files.ts";
import { encodeSafetensors, type Tensor } from "../../../schemas/safetensors.ts";
import { editJson, useScratch } from "../fixtures.ts";

const scratch = useScratch();

test("half-precision tensors are widened exactly", async () => {
  const tensors = new Map<string, Tensor>([
    ["brain", { dtype: "BF16", shape: [3], data: Uint16Array.of(0x3f80, 0xc049, 0) }],
    ["half", { dtype: "F16", shape: [4], data: Uint16Array.of(0xc100, 0x7bff, 1, 0xfc00) }],
    ["single", { dtype: "F32", shape: [1], data: Float32Array.of(0.25) }],
  ]);
  const path = scratch.path();
  await writeFile(path, encodeSafetensors({ tensors, metadata: {} }));
  const read = await readTensors((await indexTensorFile(path)).index);
  expect([...read.values()].map(({ data }) => [...data])).toEqual([
    [1, -3.140625, 0],
    [-2.5, 65504, 2 ** -24, -Infinity],
    [0.25],
  ]);
});

test("end tokens come from both configurations", async () => {
  const folder = await scratch.model({ contextLength: 77 });
  await writeFile(join(folder, "generation_config.json"), '{"eos_token_id": [2, 258, 0]}');
  expect(await readTextFiles(folder)).toMatchObject({
    endTokenIds: [258, 2, 0],
    contextLength: 77,
    vocabularySize: 259,
  });
});

test("the template's own file wins over the tokenizer's configuration", async () => {
  const folder = await scratch.model();
  const template = async (): Promise<string | null> => (await readTextFiles(folder)).chatTemplate;
  const configure = (chat_template: unknown): Promise<void> =>
    editJson(join(folder, "tokenizer_config.json"), { chat_template });

  await configure("inline");
  expect(await template()).toContain("add_generation_prompt");
  await rm(join(folder, "chat_template.jinja"));
  expect(await template()).toBe("inline");
  await configure(["tools", "default"].map((name) => ({ name, template: `for ${name}` })));
  expect(await template()).toBe("for default");
  await configure(null);
  expect(await template()).toBeNull();
});
