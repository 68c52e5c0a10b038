// Uploaded weights on this machine's disk, where the sampler can read them.
import { link, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { WeightsFile } from "../../functions/policies/local-models.ts";
import { sha256OfFile } from "../../learner/folder-store.ts";
import { createScratchFolder, removeAbandonedScratch } from "../../learner/scratch.ts";
import { randomHex } from "../../schemas/ids.ts";

const IDLE_FOLDERS_KEPT = 4;

interface Entry {
  folder: Promise<string>;
  users: number;
}

export class WeightsCache {
  /** The least recently used comes first. */
  readonly #entries = new Map<string, Entry>();
  /** By file name: the last download. Most files are the same in every version. */
  readonly #lastDownloads = new Map<string, { id: string; path: string }>();
  #root: Promise<string> | undefined;

  /** Lends `use` the folder known as `key`, which is downloaded once for all who ask. */
  async with<T>(
    key: string,
    listFiles: () => Promise<WeightsFile[]>,
    use: (folder: string) => Promise<T>,
  ): Promise<T> {
    const entry = this.#entries.get(key) ?? this.#startDownload(key, listFiles);
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    entry.users++;
    try {
      return await use(await entry.folder);
    } finally {
      entry.users--;
      await this.#evict();
    }
  }

  async close(): Promise<void> {
    if (this.#root) await rm(await this.#root, { recursive: true, force: true });
  }

  #startDownload(key: string, listFiles: () => Promise<WeightsFile[]>): Entry {
    const folder = listFiles().then((files) => this.#download(files));
    folder.catch(() => this.#entries.delete(key));
    return { folder, users: 0 };
  }

  async #download(files: WeightsFile[]): Promise<string> {
    this.#root ??= removeAbandonedScratch().then(createScratchFolder);
    const folder = join(await this.#root, randomHex(8));
    await mkdir(folder, { recursive: true });
    try {
      for (const file of files) await this.#fetch(file, join(folder, file.name));
      return folder;
    } catch (error) {
      await rm(folder, { recursive: true, force: true });
      throw error;
    }
  }

  async #fetch(file: WeightsFile, path: string): Promise<void> {
    const last = this.#lastDownloads.get(file.name);
    const isLinked =
      last?.id === file.id &&
      (await link(last.path, path).then(
        () => true,
        () => false,
      ));
    if (!isLinked) {
      await writeFile(path, await file.open());
      if ((await sha256OfFile(path)) !== file.sha256) {
        throw new Error(`${file.name} does not have its SHA-256. The blob store may be damaged.`);
      }
    }
    this.#lastDownloads.set(file.name, { id: file.id, path });
  }

  async #evict(): Promise<void> {
    const idle = [...this.#entries].filter(([, { users }]) => users === 0);
    const evicted = idle.slice(0, -IDLE_FOLDERS_KEPT);
    for (const [key] of evicted) this.#entries.delete(key);
    for (const [, { folder }] of evicted) await rm(await folder, { recursive: true, force: true });
  }
}
