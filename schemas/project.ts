import { z } from "zod";
import { Count, Name, Timestamp } from "./common.ts";

export const CreateProject = z.strictObject({ name: Name });
export const NewProject = z.object({ name: Name, key: z.string().describe("An admin key.") });
export type NewProject = z.infer<typeof NewProject>;

const ProjectSettings = z.strictObject({
  requests_per_minute: Count.min(1).nullable().describe("Null is no limit."),
  max_backlog: Count.min(1)
    .nullable()
    .describe("Unfinished rollouts, and fed ones in unacknowledged batches. Null is no limit."),
  retention_days: Count.min(1).max(36_500).nullable().describe("Null keeps everything."),
});

export const PatchProject = ProjectSettings.partial().meta({ id: "PatchProject" });
export type PatchProject = z.infer<typeof PatchProject>;

export const Project = z
  .object({ name: Name, ...ProjectSettings.shape, created_at: Timestamp })
  .meta({ id: "Project" });
export type Project = z.infer<typeof Project>;
