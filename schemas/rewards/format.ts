import { z } from "zod";
import { plainText } from "../common.ts";

const Tag = z.string().regex(/^[A-Za-z][\w-]{0,63}$/, 'give the name alone, such as "answer"');
const Language = z.string().regex(/^[\w+#.-]{1,32}$/, 'give a language, such as "python"');

export const FormatReward = z
  .strictObject({
    kind: z.literal("format"),
    tags: z
      .array(Tag)
      .max(16)
      .refine((tags) => new Set(tags).size === tags.length, "name each tag once")
      .refine((tags) => !tags.slice(1).some((tag) => /^think(ing)?$/.test(tag)), "put think first")
      .default([])
      .describe("Each must enclose some text, once, in this order."),
    only_tags: z.boolean().default(false).describe("Allow no text outside the tags."),
    sections: z
      .array(plainText(256))
      .max(32)
      .default([])
      .describe("Each must start a line, in this order."),
    boxed: z.boolean().default(false).describe("Require one \\boxed{…}."),
    code_block: z
      .union([z.boolean(), Language])
      .default(false)
      .describe("Require fenced code, of any language or of this one."),
  })
  .refine(
    ({ tags, sections, boxed, code_block }) =>
      tags.length + sections.length > 0 || boxed || code_block,
    { path: ["tags"], error: 'require something: "tags", "sections", "boxed" or "code_block"' },
  )
  .refine(({ tags, only_tags }) => !only_tags || tags.length > 0, {
    path: ["only_tags"],
    error: 'it needs "tags"',
  });
export type FormatReward = z.infer<typeof FormatReward>;
