import {
  assertFresh,
  type BlobOwner,
  type BlobStore,
  newBlobKey,
  writeParts,
} from "../../db/blobs/store.ts";
import type { Outcome } from "../../db/rollouts/commit.ts";

export interface StoredOutcomes<Extra> {
  /** Call it right before the commit: it throws if the blob has grown too old to be named. */
  forCommit(): (Outcome & Extra)[];
}

/** Writes the records of rollouts that commit together as one blob. */
export async function storeRecords<Extra>(
  blobs: BlobStore,
  owner: BlobOwner,
  conclusions: { outcome: Omit<Outcome, "record"> & Extra; record: Uint8Array | null }[],
): Promise<StoredOutcomes<Extra>> {
  const records = conclusions.flatMap(({ record }) => (record ? [record] : []));
  const key = newBlobKey(owner, "records");
  const blob = records.length > 0 ? await writeParts(blobs, key, records) : null;
  let next = 0;
  const outcomes = conclusions.map(({ outcome, record }) => ({
    ...outcome,
    record: record ? (blob?.ranges[next++] ?? null) : null,
  }));
  return {
    forCommit() {
      if (blob) assertFresh(blob);
      return outcomes;
    },
  };
}
