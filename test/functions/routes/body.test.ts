import { randomBytes } from "node:crypto";
import { deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readBody, streamBody } from "../../../functions/routes/body.ts";
import { collectBytes } from "../../../schemas/bytes.ts";
import { inPieces } from "../../helpers/streams.ts";

const MIB = 2 ** 20;

function requestWith(content: Uint8Array, encoding: string, pieceBytes?: number) {
  const body = ReadableStream.from(inPieces(content, pieceBytes));
  const headers = { "content-encoding": encoding };
  return new Request("http://localhost", { method: "POST", body, headers, duplex: "half" });
}

const readText = async (request) => Buffer.from(await readBody(request, MIB)).toString();

test.each([
  ["gzip", gzipSync],
  ["GZIP", gzipSync],
  ["deflate", deflateSync],
  ["identity", Buffer.from],
])("a body in %s may be as long as the limit, and no longer", async (encoding, encode) => {
  const text = randomBytes(MIB / 2).toString("hex");
  expect(await readText(requestWith(encode(text), encoding))).toBe(text);
  await expect(readText(requestWith(encode(`${text}!`), encoding))).rejects.toMatchObject({
    status: 413,
  });
});

test("gzip files that are joined are all read, wherever the pieces are cut", async () => {
  const joined = Buffer.concat([gzipSync("one "), gzipSync("two")]);
  for (let pieceBytes = 1; pieceBytes <= joined.length; pieceBytes++) {
    expect(await readText(requestWith(joined, "gzip", pieceBytes))).toBe("one two");
  }
});

test("a compressed body that is cut, changed or added to is refused", async () => {
  const whole = gzipSync("some text", { level: 0 });
  const changed = Buffer.from(whole.toString("latin1").replace("some", "same"), "latin1");
  const added = Buffer.concat([whole, Buffer.from("more text")]);
  for (const body of [whole.subarray(0, -1), changed, added, Buffer.from("some text")]) {
    await expect(readText(requestWith(body, "gzip"))).rejects.toMatchObject({ status: 400 });
  }
});

test("nothing of a streamed bomb is passed on", async () => {
  const bomb = requestWith(gzipSync(Buffer.alloc(32 * MIB)), "gzip");
  let passedOn = 0;
  const readAll = async () => {
    for await (const piece of streamBody(bomb, 1024 * MIB)) passedOn += piece.length;
  };
  await expect(readAll()).rejects.toMatchObject({
    status: 413,
    message: expect.stringContaining("uncompressed"),
  });
  expect(passedOn).toBe(0);
});

test("a streamed body may have a stretch that compresses like a bomb", async () => {
  const content = Buffer.concat([
    Buffer.alloc(8 * MIB),
    randomBytes(50_000),
    Buffer.alloc(12 * MIB),
  ]);
  const read = await collectBytes(streamBody(requestWith(gzipSync(content), "gzip"), 1024 * MIB));
  expect(content.equals(read)).toBe(true);
});
