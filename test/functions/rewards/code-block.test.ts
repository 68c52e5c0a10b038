import { expect, test } from "vitest";
import { codeOf } from "../../../functions/rewards/sandbox/code-block.ts";

const F = "```";

test.each([
  ["no fence", "x = 1", "x = 1"],
  ["the last block", `${F}py\na\n${F}\nor\n${F}python\nb\n${F}\nDone.`, "b"],
  ["a block left open", `${F}\na\n${F}\n${F}js\nb\nc`, "b\nc"],
  ["a stray fence at the end", `${F}\na\n${F}\n${F}\n`, "a"],
  ["not the reasoning's block", `<think>\n${F}\na\n${F}\n</think>b`, "b"],
  ["a block in a list", `1. So:\n   ${F}py\n   if a:\n       b\n   ${F}`, "if a:\n    b"],
  ["a longer fence", `${F}\`\n${F}\na\n${F}\n${F}\``, `${F}\na\n${F}`],
  ["a fence in a docstring", `${F}\ndef f():\n    ${F}\n    a\n${F}`, `def f():\n    ${F}\n    a`],
  ["tildes and CRLF", "~~~sql\r\nselect 1\r\n~~~\r\n", "select 1"],
  ["a fence after a sentence", `Here: ${F}python\na\n${F}`, "a"],
  ["a fence after the code", `${F}sql\nselect 1;${F}\nDone.`, "select 1;"],
  ["not a later mention", `${F}\na\n${F}\nCall ${F}b${F}.`, "a"],
  ["one line", `Use ${F}sql select 1${F}.`, "select 1"],
  ["fences in a string", `x = "${F}a${F}"`, `x = "${F}a${F}"`],
])("the code of a reply: %s", (_name, reply, code) => {
  expect(codeOf(reply)).toBe(code);
});
