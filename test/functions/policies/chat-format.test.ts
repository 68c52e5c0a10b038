import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { readTextFiles } from "../../../engines/models/text-files.ts";
import {
  type ChatFormat,
  createChatFormat,
  TemplateError,
} from "../../../functions/policies/chat-format.ts";
import { BYTE_TOKENS } from "../../../infra/node/demo-tokenizer.ts";
import { ModelError, type TextFiles } from "../../../schemas/generation.ts";
import { useScratch } from "../../engines/fixtures.ts";

const { start, reply, end } = BYTE_TOKENS;
const THINK = 259;
const HI = [{ role: "user", content: "hi" }];
const bytes = (text: string): number[] => [...new TextEncoder().encode(text)];

const scratch = useScratch();
let files: TextFiles;

beforeAll(async () => {
  files = await readTextFiles(await scratch.model());
});

function formatWith(changes: Partial<TextFiles> = {}): ChatFormat {
  return createChatFormat({ ...files, ...changes });
}

/** A tokenizer that adds BOS and EOS of its own accord, and has a special token for thinking. */
function eagerTokenizer(): TextFiles["tokenizer"] {
  const special = (id: string): unknown => ({ SpecialToken: { id, type_id: 0 } });
  const single = [special("<|start|>"), { Sequence: { id: "A", type_id: 0 } }, special("<|end|>")];
  const think = { id: THINK, content: "<think>", special: true };
  return {
    ...files.tokenizer,
    added_tokens: [...(files.tokenizer.added_tokens as unknown[]), think],
    post_processor: { type: "TemplateProcessing", single, pair: single },
  };
}

test("a prompt has one BOS although both the template and the tokenizer add one", () => {
  const format = formatWith({ tokenizer: eagerTokenizer() });
  expect([...format.encodePrompt(HI)]).toEqual([start, ...bytes("hi"), reply]);
  expect([...format.encodeText("hi")]).toEqual(bytes("hi"));
});

test("without a template the contents are plain text, after BOS if the tokenizer adds one", () => {
  const messages = [{ role: "system", content: "a" }, ...HI];
  const plain = bytes("a\n\nhi");
  expect([...formatWith({ chatTemplate: null }).encodePrompt(messages)]).toEqual(plain);
  const eager = formatWith({ chatTemplate: null, tokenizer: eagerTokenizer() });
  expect([...eager.encodePrompt(messages)]).toEqual([start, ...plain]);
});

test("a template gets its arguments, and special tokens that are configured as objects", () => {
  const format = formatWith({
    tokenizerConfig: { bos_token: { content: "<|start|>" }, pad_token: null },
    chatTemplate: "{{ bos_token }}{{ messages | length }}{% if thinking %}?{% endif %}",
  });
  expect([...format.encodePrompt(HI)]).toEqual([start, ...bytes("1")]);
  const overriding = { thinking: true, messages: [] };
  expect([...format.encodePrompt(HI, overriding)]).toEqual([start, ...bytes("1?")]);
});

test("a template that raises throws a TemplateError", () => {
  const raising = formatWith({ chatTemplate: '{{ raise_exception("Roles must alternate") }}' });
  expect(() => raising.encodePrompt(HI)).toThrow(TemplateError);
  expect(() => raising.encodePrompt(HI)).toThrow(/chat template refused.*Roles must alternate/);
});

test.each([
  [{ chatTemplate: "{% if %}" }, /template cannot be parsed.*chat_template.jinja/],
  [{ tokenizer: {} }, /tokenizer.json cannot be used.*save_pretrained/],
])("a model with %j is refused as it loads", (changes, message) => {
  expect(() => formatWith(changes)).toThrow(ModelError);
  expect(() => formatWith(changes)).toThrow(message);
});

test("every end token stops, and only a trailing one is left out of the text", () => {
  const format = formatWith({ endTokenIds: [2, 0] });
  expect(format.stopTokens).toEqual([2, 0, end]);
  expect(format.decode([...bytes("ok"), 0])).toBe("ok");
  expect(format.decode([end, ...bytes("ok"), end])).toBe("<|end|>ok");
  expect([format.decode([end]), format.decode([])]).toEqual(["", ""]);
});

test("reasoning is decoded as it was sampled, with or without its opening tag", () => {
  const format = formatWith({ tokenizer: eagerTokenizer() });
  expect(format.decode([THINK, ...bytes("a . b</think>12"), end])).toBe("<think>a . b</think>12");
  expect(format.decode(bytes("3*4=12</think>12"))).toBe("3*4=12</think>12");
});

test("half a character and a padding id still decode", () => {
  expect(formatWith().decode([...bytes("a"), 5000, 0xc3])).toBe("a\ufffd");
});

test("the byte tokenizer takes any text there and back", () => {
  const format = formatWith();
  const roundTrip = fc.property(fc.string({ unit: "binary" }), (text) => {
    expect([...format.encodeText(text)]).toEqual(bytes(text));
    expect(format.decode(format.encodeText(text))).toBe(text);
  });
  fc.assert(roundTrip, { seed: 1 });
});
