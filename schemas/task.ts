import { z } from "zod";

export const Message = z
  .strictObject({
    role: z.enum(["system", "developer", "user", "assistant", "tool"]),
    content: z.string(),
  })
  .meta({ id: "Message" });
export type Message = z.infer<typeof Message>;

const Metadata = z.record(z.string(), z.unknown());

export const Task = z
  .object({
    id: z.string().nullable(),
    messages: z.array(Message),
    answer: z.string().nullable(),
    metadata: Metadata,
  })
  .meta({ id: "Task" });
export type Task = z.infer<typeof Task>;

export const TaskInput = z
  .strictObject({
    id: z.string().min(1).max(256).nullish(),
    prompt: z
      .string('write the prompt as a string, or a conversation as "messages"')
      .min(1, "it is empty")
      .optional()
      .describe("Stands for one user message."),
    messages: z.array(Message).min(1).optional(),
    answer: z.string("write the answer as a string, in quotes").nullish(),
    metadata: Metadata.nullish(),
  })
  .refine(
    (task) => (task.prompt === undefined) !== (task.messages === undefined),
    'a task needs exactly one of "prompt" and "messages"',
  )
  .meta({ id: "TaskInput" });
export type TaskInput = z.infer<typeof TaskInput>;

export function toTask({ id, prompt, messages, answer, metadata }: TaskInput): Task {
  return {
    id: id ?? null,
    messages: messages ?? [{ role: "user", content: prompt ?? "" }],
    answer: answer ?? null,
    metadata: metadata ?? {},
  };
}
