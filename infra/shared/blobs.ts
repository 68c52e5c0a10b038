import { attachBlobStore } from "../../db/blobs/attach.ts";
import { type S3Options, s3Store } from "../../db/blobs/s3.ts";
import type { BlobStore } from "../../db/blobs/store.ts";
import type { Database } from "../../db/database.ts";

export function attachBucket(db: Database, s3: S3Options): Promise<BlobStore> {
  return attachBlobStore(db, s3Store(s3), `The bucket "${s3.bucket}"`);
}
