import { mkdtempSync, rmSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, onTestFinished } from "vitest";
import { writeAdapter } from "../../engines/models/adapter.ts";
import { readArchitecture } from "../../engines/models/architecture.ts";
import type { Tensors } from "../../engines/models/floats.ts";
import { adapterShapes, elementCount } from "../../engines/models/layout.ts";
import { deriveSeed, seededRandom } from "../../schemas/random.ts";
import {
  decodeSafetensors,
  encodeSafetensors,
  type Safetensors,
} from "../../schemas/safetensors.ts";
import { type TinyModelOptions, writeTinyModel } from "./tiny-model.ts";

export interface Scratch {
  /** A new path at which nothing exists yet. */
  path(): string;
  model(options?: TinyModelOptions): Promise<string>;
  /** A random adapter, on the tensors whose names match. */
  adapter(model: string, only?: RegExp): Promise<string>;
}

/** Folders that are removed after the file's last test. */
export function useScratch(): Scratch {
  const root = mkdtempSync(join(tmpdir(), "rollyard-engine-"));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  let count = 0;
  const path = (): string => join(root, String(count++));
  return {
    path,
    async model(options) {
      const folder = path();
      await writeTinyModel(folder, options);
      return folder;
    },
    async adapter(model, only = /./) {
      const folder = path();
      const architecture = await readArchitecture(model);
      const tensors: Tensors = new Map();
      for (const [name, shape] of adapterShapes(architecture, 2)) {
        const random = seededRandom(deriveSeed(name));
        const data = Float32Array.from({ length: elementCount(shape) }, () => 0.4 * random() - 0.2);
        if (only.test(name)) tensors.set(name, { shape, data });
      }
      const adapter = { config: { r: 2, lora_alpha: 6, use_rslora: false }, tensors };
      await writeAdapter(folder, adapter, { name: "tiny", layers: architecture.layers });
      return folder;
    },
  };
}

export async function closedAfterTest<T extends { close(): Promise<void> }>(
  opening: Promise<T>,
): Promise<T> {
  const opened = await opening;
  onTestFinished(() => opened.close());
  return opened;
}

export async function editJson(path: string, changes: Record<string, unknown>): Promise<void> {
  const json = JSON.parse(await readFile(path, "utf8"));
  await writeFile(path, JSON.stringify({ ...json, ...changes }));
}

export async function readSafetensors(path: string): Promise<Safetensors> {
  return decodeSafetensors(new Uint8Array(await readFile(path)));
}

export async function editSafetensors(
  path: string,
  edit: (file: Safetensors) => void,
): Promise<void> {
  const file = await readSafetensors(path);
  edit(file);
  await writeFile(path, encodeSafetensors(file));
}
