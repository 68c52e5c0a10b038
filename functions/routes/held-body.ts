import { newBlobKey } from "../../db/blobs/store.ts";
import { type ByteSource, concatBytes, inChunksOf, sourceOf } from "../../schemas/bytes.ts";
import type { Context } from "../platform.ts";

const CHUNK_BYTES = 4 * 2 ** 20;

export interface HeldBody extends ByteSource {
  /** Stands for the content, and is the same wherever the body is held. */
  digest: Uint8Array<ArrayBuffer>;
  discard(): Promise<void>;
}

/** Makes a body readable by range: in memory, or in the blob store if this runtime has too little. */
export async function holdBody(
  { platform, scope }: Context,
  body: AsyncIterable<Uint8Array>,
): Promise<HeldBody> {
  const { blobs, maxBodyBytesInMemory = Number.POSITIVE_INFINITY } = platform;
  const digests: Uint8Array[] = [];
  let size = 0;
  async function* measured(): AsyncGenerator<Uint8Array> {
    for await (const chunk of inChunksOf(CHUNK_BYTES, body)) {
      digests.push(new Uint8Array(await crypto.subtle.digest("SHA-256", chunk)));
      size += chunk.length;
      yield chunk;
    }
  }

  const chunks = measured();
  const first: Uint8Array[] = [];
  while (size <= maxBodyBytesInMemory) {
    const next = await chunks.next();
    if (next.done) {
      const source = sourceOf(concatBytes(first.splice(0)));
      return { ...source, digest: concatBytes(digests), discard: async () => {} };
    }
    first.push(next.value);
  }

  async function* whole(): AsyncGenerator<Uint8Array> {
    yield* first.splice(0);
    yield* chunks;
  }
  const key = newBlobKey({ projectId: scope.projectId, runId: null }, "body");
  await blobs.put(key, whole());
  return {
    size,
    digest: concatBytes(digests),
    read: async (offset, length) =>
      length === 0 ? new Uint8Array() : blobs.read({ key, offset, length }),
    // The orphan sweep takes what this leaves.
    discard: () => blobs.delete(key).catch(() => {}),
  };
}
