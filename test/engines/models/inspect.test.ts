import { mkdir, rename, rm, stat, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { inspectModel, inspectWeights } from "../../../engines/models/inspect.ts";
import { ModelError } from "../../../schemas/generation.ts";
import type { Tensor } from "../../../schemas/safetensors.ts";
import { editJson, editSafetensors, readSafetensors, useScratch } from "../fixtures.ts";
import { FAMILIES } from "../tiny-model.ts";

const scratch = useScratch();
const NORM = "model.norm.weight";
const zeros = (length: number): Tensor => ({
  dtype: "F32",
  shape: [length],
  data: new Float32Array(length),
});

async function expectRefusal(inspection: Promise<unknown>, message: string): Promise<void> {
  await expect(inspection).rejects.toThrow(ModelError);
  await expect(inspection).rejects.toThrow(message);
}

async function replaceByFolder(file: string): Promise<void> {
  await rm(file);
  await mkdir(file);
}

describe("inspectModel", () => {
  test.each(FAMILIES)("counts the parameters of a %s model", async (family) => {
    const folder = await scratch.model({ family });
    const { tensors } = await readSafetensors(join(folder, "model.safetensors"));
    const parameters = [...tensors.values()].reduce((sum, { data }) => sum + data.length, 0);
    expect(await inspectModel(folder)).toEqual({ parameters });
  });

  test("accepts a sliding window that is switched off, as Qwen2.5 has", async () => {
    const config = { sliding_window: 32, use_sliding_window: false, rope_scaling: null };
    const folder = await scratch.model({ family: "qwen2", config });
    await expect(inspectModel(folder)).resolves.toHaveProperty("parameters");
  });

  test.each([
    [{ model_type: "gpt2" }, "only llama, qwen2, qwen3"],
    [{ architectures: ["LlamaForSequenceClassification"] }, "LlamaForSequenceClassification"],
    [{ rope_scaling: { type: "linear", factor: 2 } }, 'rope scaling of type "linear"'],
    [{ rope_parameters: { rope_type: "yarn" } }, 'rope scaling of type "yarn"'],
    [{ rope_scaling: { rope_type: "llama3" } }, "low_freq_factor"],
    [{ partial_rotary_factor: 0.5 }, "partial_rotary_factor"],
    [{ use_sliding_window: true }, "sliding window"],
    [{ layer_types: ["full_attention", "sliding_attention"] }, "sliding window"],
    [{ quantization_config: { bits: 4 } }, "quantised"],
    [{ hidden_act: "gelu" }, "gelu"],
    [{ hidden_size: "16" }, "hidden_size"],
    [{ tie_word_embeddings: false }, '"lm_head.weight" is missing'],
    [{ num_hidden_layers: 1 }, "has no place"],
    [{ intermediate_size: 25 }, "has shape [24,16], not [25,16]"],
  ])("refuses the configuration %j", async (changes, message) => {
    const folder = await scratch.model();
    await editJson(join(folder, "config.json"), changes);
    await expectRefusal(inspectModel(folder), message);
  });

  const damages: Record<string, (folder: string, weights: string) => Promise<void>> = {
    "has no config.json": (folder) => rm(folder, { recursive: true }),
    "not a JSON object": (folder) => writeFile(join(folder, "config.json"), "{"),
    "has no tokenizer.json": (folder) => rm(join(folder, "tokenizer.json")),
    "pytorch_model.bin is not read": (folder, weights) =>
      rename(weights, join(folder, "pytorch_model.bin")),
    "ends past the end": async (_, weights) => truncate(weights, (await stat(weights)).size - 1),
    "truncated or damaged": (_, weights) => writeFile(weights, ""),
    "config.json cannot be read (EISDIR)": (folder) => replaceByFolder(join(folder, "config.json")),
    "model.safetensors cannot be read (EISDIR)": (_, weights) => replaceByFolder(weights),
    "is U8": (_, weights) =>
      editSafetensors(weights, ({ tensors }) => {
        tensors.set(NORM, { dtype: "U8", shape: [16], data: new Uint8Array(16) });
      }),
    "second.safetensors is missing": async (folder, weights) => {
      await rename(weights, join(folder, "first.safetensors"));
      const weight_map = { a: "first.safetensors", b: "second.safetensors" };
      await writeFile(`${weights}.index.json`, JSON.stringify({ weight_map }));
    },
  };
  test.each(Object.entries(damages))("says: %s", async (message, damage) => {
    const folder = await scratch.model();
    await damage(folder, join(folder, "model.safetensors"));
    await expectRefusal(inspectModel(folder), message);
  });
});

describe("inspectWeights", () => {
  test("accepts full weights of the same architecture only", async () => {
    const model = await scratch.model();
    const same = await scratch.model({ seed: 2 });
    await expect(inspectWeights(model, { format: "full", folder: same })).resolves.toBeUndefined();
    const folder = await scratch.model({ config: { rope_theta: 500 } });
    await expectRefusal(inspectWeights(model, { format: "full", folder }), "ropeTheta 500");
  });

  test("accepts an adapter on some projections, but not half of a pair", async () => {
    const model = await scratch.model();
    const some = await scratch.adapter(model, /layers.0.*k_proj/);
    await expect(inspectWeights(model, { format: "lora", folder: some })).resolves.toBeUndefined();
    const folder = await scratch.adapter(model, /lora_A/);
    await expectRefusal(
      inspectWeights(model, { format: "lora", folder }),
      'lora_B.weight" is missing',
    );
  });

  test.each([
    [{ use_dora: true }, "use_dora"],
    [{ peft_type: "IA3" }, "peft_type"],
    [{ bias: "all" }, "bias"],
    [{ modules_to_save: ["lm_head"] }, "modules_to_save"],
    [{ alpha_pattern: { q_proj: 1 } }, "alpha_pattern"],
    [{ init_lora_weights: "pissa" }, "init_lora_weights"],
    [{ r: 3 }, "has shape [2,16], not [3,16]"],
  ])("refuses an adapter with %j", async (changes, message) => {
    const model = await scratch.model();
    const folder = await scratch.adapter(model);
    await editJson(join(folder, "adapter_config.json"), changes);
    await expectRefusal(inspectWeights(model, { format: "lora", folder }), message);
  });

  test("names an adapted module that is not a projection", async () => {
    const model = await scratch.model();
    const folder = await scratch.adapter(model);
    await editSafetensors(join(folder, "adapter_model.safetensors"), ({ tensors }) => {
      tensors.set("base_model.model.lm_head.lora_A.weight", zeros(2));
    });
    await expectRefusal(inspectWeights(model, { format: "lora", folder }), "lm_head.lora_A");
  });
});
