import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { Journal, JournalMismatch } from "../../../functions/rollout/journal.ts";

const REQUEST = { n: 1 };
const RESULT = [
  { sequences: [{ tokens: Int32Array.of(5, 9), logprobs: Float32Array.of(0, -0.5) }] },
];

/** Spelled out, so that it stays what version 1 was whatever the encoder becomes. */
function storedAs(format: string) {
  const requestHash = createHash("sha256").update('{"n":1}').digest("hex");
  const result = [{ sequences: [{ tokens: { int32: [5, 9] }, logprobs: { float32: [0, -0.5] } }] }];
  return Buffer.from(JSON.stringify({ format, entries: [["0/1/0", { requestHash, result }]] }));
}

function loaded(bytes: Uint8Array) {
  const journal = new Journal();
  journal.load(bytes);
  return journal;
}

const replay = (journal, request = REQUEST) =>
  journal.replayOr("0/1/0", request, async () => "performed");

test("format 1 stays readable, and notices another request", async () => {
  const journal = loaded(storedAs("rollyard-journal/1"));
  expect(await replay(journal)).toEqual(RESULT);
  await expect(replay(journal, { n: 2 })).rejects.toThrow(JournalMismatch);
});

test("a journal in a later format counts as empty", async () => {
  expect(await replay(loaded(storedAs("rollyard-journal/999")))).toBe("performed");
});

test("log-probabilities come back to the bit, and a failure is not kept", async () => {
  const journal = new Journal();
  const result = [{ sequences: [{ logprobs: Float32Array.of(-0.1, -1e-45, -3.4e38) }] }];
  await expect(journal.replayOr("0/1/0", REQUEST, () => Promise.reject("down"))).rejects.toBe(
    "down",
  );
  await journal.replayOr("0/1/0", REQUEST, async () => result);
  expect(await replay(loaded(journal.encode()))).toEqual(result);
});
