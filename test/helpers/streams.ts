/** `content` as a stream that arrives `size` bytes at a time. */
export async function* inPieces(content: string | Uint8Array, size = 65_536) {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  for (let start = 0; start < bytes.length; start += size) {
    yield bytes.subarray(start, start + size);
  }
}
