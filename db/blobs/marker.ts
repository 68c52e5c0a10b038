import { newId } from "../../schemas/ids.ts";
import { messageOf } from "../../schemas/problem.ts";
import { type Database, only } from "../database.ts";
import { installation } from "../tables/projects.ts";
import type { BlobStore } from "./store.ts";

const MARKER = new TextEncoder().encode("This store holds the blobs of one Rollyard database.\n");

async function markerKeyOf(db: Database, blobs: BlobStore): Promise<string> {
  const [existing] = await db.select().from(installation);
  if (existing) return existing.marker_key;
  const marker_key = newId("marker");
  await blobs.put(marker_key, MARKER);
  await db.insert(installation).values({ marker_key }).onConflictDoNothing();
  return only(await db.select().from(installation)).marker_key;
}

/** Refuses a blob store that is not the one whose blobs this database names. */
export async function checkBlobStore(db: Database, blobs: BlobStore, where: string): Promise<void> {
  try {
    await blobs.read({ key: await markerKeyOf(db, blobs), offset: 0, length: MARKER.length });
  } catch (error) {
    throw new Error(
      `${where} cannot be used as the blob store of this database (${messageOf(error)}). Check ` +
        "that it exists and can be written, and that every server on the database has the same " +
        "S3_BUCKET, or the same ROLLYARD_DATA folder.",
    );
  }
}
