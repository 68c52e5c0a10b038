// One model's part of the Hugging Face cache, laid out as the Python client expects it.

import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { copyFile, mkdir, readFile, rename, rm, stat, symlink, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import { getHFHubCachePath, getRepoFolderName } from "@huggingface/hub";
import { exists } from "./files.ts";

export interface HubFile {
  name: string;
  hash: string;
  bytes: number;
}

/** Makes `path` appear whole or not at all, also when several processes write it at once. */
async function publish(path: string, write: (draft: string) => Promise<void>): Promise<void> {
  const draft = `${path}.${randomUUID()}.incomplete`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await write(draft);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

export class HubCache {
  private readonly root: string;

  constructor(model: string) {
    this.root = join(getHFHubCachePath(), getRepoFolderName({ type: "model", name: model }));
  }

  snapshot(commit: string): string {
    return join(this.root, "snapshots", commit);
  }

  /** Calls `download` only if the file's content is not cached yet. */
  async add(commit: string, file: HubFile, download: () => Promise<Blob>): Promise<void> {
    const link = join(this.snapshot(commit), file.name);
    if (await exists(link)) return;
    const blob = join(this.root, "blobs", file.hash);
    if (!(await exists(blob))) {
      await publish(blob, async (draft) => {
        await pipeline((await download()).stream(), createWriteStream(draft));
        const { size } = await stat(draft);
        if (size !== file.bytes) throw new Error(`${file.name}: ${size} of ${file.bytes} bytes`);
      });
    }
    // Windows allows links only to some users.
    await publish(link, (draft) =>
      symlink(relative(dirname(link), blob), draft).catch(() => copyFile(blob, draft)),
    );
  }

  async setMain(commit: string): Promise<void> {
    await publish(join(this.root, "refs", "main"), (draft) => writeFile(draft, commit));
  }

  /** The snapshot of main, unless another client fetched only a part of it. */
  async completeSnapshot(isComplete: (folder: string) => Promise<boolean>): Promise<string | null> {
    const reference = join(this.root, "refs", "main");
    if (!(await exists(reference))) return null;
    const folder = this.snapshot((await readFile(reference, "utf8")).trim());
    return (await isComplete(folder)) ? folder : null;
  }
}
