// Weights and checkpoints travel through the API, so a learner needs no disk or bucket in common
// with the servers.
import { z } from "zod";
import { Name, plainText } from "./common.ts";

export const StoredFile = z
  .object({ id: z.string(), bytes: z.int(), sha256: z.string().describe("In hex.") })
  .meta({ id: "File" });
export type StoredFile = z.infer<typeof StoredFile>;

export const CreateFolder = z.strictObject({
  files: z
    .array(z.strictObject({ name: Name, id: plainText(128) }))
    .min(1)
    .max(1000)
    .refine(
      (files) => new Set(files.map(({ name }) => name.toLowerCase())).size === files.length,
      "two files have the same name",
    ),
});
export type CreateFolder = z.infer<typeof CreateFolder>;

export const Folder = z
  .object({ uri: z.string(), files: z.array(StoredFile.extend({ name: Name })) })
  .meta({ id: "Folder" });
export type Folder = z.infer<typeof Folder>;

const FOLDER_URI_PREFIX = "rollyard://folders/";

export function folderUri(id: string): string {
  return FOLDER_URI_PREFIX + id;
}

/** Null for a uri that does not name an uploaded folder. */
export function folderIdOf(uri: string): string | null {
  return uri.startsWith(FOLDER_URI_PREFIX) ? uri.slice(FOLDER_URI_PREFIX.length) : null;
}
