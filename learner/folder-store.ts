// Moves folders of weights between the learner's disk and the files API.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { type Client, Problem } from "../clients/typescript/client.ts";
import { Name } from "../schemas/common.ts";
import type { StoredFile } from "../schemas/files.ts";
import { validate } from "../schemas/validate.ts";

export async function sha256OfFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

export class FolderStore {
  private readonly client: Client;
  private readonly run: string;
  /** The last upload under each file name. A tokenizer, say, is the same in every version. */
  private readonly uploaded = new Map<string, StoredFile>();

  constructor(client: Client, run: string) {
    this.client = client;
    this.run = run;
  }

  /** Returns the uri of the stored folder. */
  async upload(folder: string): Promise<string> {
    const mayReuse = this.uploaded.size > 0;
    const names = (await readdir(folder)).sort();
    const files = await Promise.all(
      names.map(async (name) => ({ name, id: await this.uploadFile(folder, name) })),
    );
    try {
      return (await this.client.files.createFolder(this.run, { files })).uri;
    } catch (error) {
      // The server may have released an earlier upload since.
      const isRefused = error instanceof Problem && [400, 404].includes(error.status);
      if (!(isRefused && mayReuse)) throw error;
      this.uploaded.clear();
      return this.upload(folder);
    }
  }

  async download(folderId: string, destination: string): Promise<void> {
    const { uri, files } = await this.client.files.folder(folderId);
    for (const file of files) {
      const path = join(destination, validate(Name, file.name, `A file name in ${uri}`));
      await this.client.files.download(file.id, ({ body }) => writeFile(path, body ?? ""));
      if ((await sha256OfFile(path)) !== file.sha256) {
        throw new Error(
          `${file.name} of ${uri} does not have the SHA-256 that was stored with it. ` +
            "Try again; if it stays so, the blob store is damaged.",
        );
      }
    }
  }

  private async uploadFile(folder: string, name: string): Promise<string> {
    const path = join(folder, name);
    const sha256 = await sha256OfFile(path);
    const earlier = this.uploaded.get(name);
    if (earlier?.sha256 === sha256) return earlier.id;

    const open = () => Readable.toWeb(createReadStream(path)) as ReadableStream<Uint8Array>;
    const stored = await this.client.files.upload(this.run, open);
    if (stored.sha256 !== sha256) {
      throw new Error(`${name} changed on its way to the server. Check any proxy between them.`);
    }
    this.uploaded.set(name, stored);
    return stored.id;
  }
}
