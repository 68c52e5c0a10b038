import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { inspectModel } from "../../../engines/models/inspect.ts";
import { isHubId, resolveModel } from "../../../engines/models/resolve.ts";
import { encodeSafetensors } from "../../../schemas/safetensors.ts";
import { readSafetensors, useScratch } from "../fixtures.ts";
import { HUB_MODEL, TestHub } from "./test-hub.ts";

const scratch = useScratch();
const utf8 = (text: string): Uint8Array => new TextEncoder().encode(text);
let local: string;
let home: string;
let hub: TestHub;

beforeEach(async () => {
  local = await scratch.model();
  const files = new Map([["pytorch_model.bin", utf8("not needed")]]);
  for (const name of await readdir(local)) files.set(name, await readFile(join(local, name)));
  hub = new TestHub(files);
  home = scratch.path();
  vi.stubEnv("HF_ENDPOINT", await hub.listen());
  vi.stubEnv("HF_HOME", home);
  for (const name of ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"]) {
    vi.stubEnv(name, undefined);
  }
});

afterEach(() => {
  hub.close();
  vi.unstubAllEnvs();
});

test("only owner/name is a hub id", () => {
  expect(isHubId("Qwen/Qwen2.5-0.5B")).toBe(true);
  const others = ["./a", "../a", "/a/b", "a/b/c", "a/..", "a", "~/a", "C:\\a", "a/b\n", ""];
  expect(others.filter(isHubId)).toEqual([]);
});

test("a local folder is itself, and anything else is refused", async () => {
  expect(await resolveModel(local)).toBe(local);
  await expect(resolveModel(scratch.path())).rejects.toThrow("neither a folder nor a hub id");
});

test("the needed files go into the standard cache, once", async () => {
  const folder = await resolveModel(HUB_MODEL);
  const root = join(home, "hub", "models--owner--tiny");
  expect(folder).toBe(join(root, "snapshots", hub.commit));
  expect(await readFile(join(root, "refs", "main"), "utf8")).toBe(hub.commit);
  expect(await readdir(folder)).toEqual(await readdir(local));

  hub.commit = "b".repeat(40);
  expect(await inspectModel(await resolveModel(HUB_MODEL))).toEqual(await inspectModel(local));
  expect(hub.downloads.toSorted()).toEqual(await readdir(local));
});

test("shards are fetched, also by two callers at once into HF_HUB_CACHE", async () => {
  const tensors = [...(await readSafetensors(join(local, "model.safetensors"))).tensors];
  const weight_map: Record<string, string> = {};
  for (const [index, part] of [tensors.slice(0, 5), tensors.slice(5)].entries()) {
    const file = `model-${index}.safetensors`;
    hub.files.set(file, encodeSafetensors({ tensors: new Map(part), metadata: {} }));
    for (const [name] of part) weight_map[name] = file;
  }
  hub.files.delete("model.safetensors");
  hub.files.set("model.safetensors.index.json", utf8(JSON.stringify({ weight_map })));
  const cache = scratch.path();
  vi.stubEnv("HF_HUB_CACHE", cache);

  const [folder] = await Promise.all([resolveModel(HUB_MODEL), resolveModel(HUB_MODEL)]);
  expect(folder).toContain(cache);
  expect(await inspectModel(folder)).toEqual(await inspectModel(local));
});

test("the cached copy serves offline and when the hub is down, if it is whole", async () => {
  const folder = await resolveModel(HUB_MODEL);
  hub.commit = "b".repeat(40);
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  expect(await resolveModel(HUB_MODEL)).toBe(folder);
  vi.stubEnv("HF_HUB_OFFLINE", undefined);
  hub.close();
  expect(await resolveModel(HUB_MODEL)).toBe(folder);
  await rm(join(folder, "model.safetensors"));
  await expect(resolveModel(HUB_MODEL)).rejects.toThrow(/could not be downloaded.*HF_ENDPOINT/);
});

test("an interrupted download does not count, and the next try completes it", async () => {
  hub.broken = "model.safetensors";
  await expect(resolveModel(HUB_MODEL)).rejects.toThrow("could not be downloaded");
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  await expect(resolveModel(HUB_MODEL)).rejects.toThrow("not in the Hugging Face cache");
  vi.stubEnv("HF_HUB_OFFLINE", undefined);
  hub.broken = null;
  expect(await inspectModel(await resolveModel(HUB_MODEL))).toEqual(await inspectModel(local));
});

test("a private model needs HF_TOKEN, and an unknown one is named", async () => {
  hub.token = "hf_test";
  await expect(resolveModel(HUB_MODEL)).rejects.toThrow(/401.*HF_TOKEN/);
  vi.stubEnv("HF_TOKEN", hub.token);
  expect(await resolveModel(HUB_MODEL)).toContain(hub.commit);
  await expect(resolveModel("owner/other")).rejects.toThrow("404 for the model owner/other");
});

test("a model that cannot run is refused before its weights are fetched", async () => {
  hub.files.set("config.json", utf8('{"model_type": "gpt2"}'));
  await expect(resolveModel(HUB_MODEL)).rejects.toThrow('model_type "gpt2"');
  expect(hub.downloads).toEqual(["config.json"]);
});
