import { describe, expect, test } from "vitest";
import { useSandboxes } from "../../helpers/sandboxes.ts";

const ADD = "function add(a, b) { return a + b; }";
const EQUALS = "assert.equal(f(1), 42)";

function runner(where) {
  const { score } = useSandboxes(where);
  return (code, tests, limits = {}) =>
    score({ kind: "javascript", ...limits }, { metadata: { tests } }, code);
}

describe("javascript", () => {
  const run = runner("inline");

  test("tests may use the solution's data, objects and promises, and give it their own", async () => {
    const code = `
export const wrap = (x) => [x];
class Stack { items = []; push(x) { this.items.push(x); return this; } get size() { return this.items.length; } }
class Empty extends RangeError {}
function pop() { throw new Empty("no items"); }
function* naturals() { for (let n = 0; ; n++) yield n; }
const counter = () => ({ n: 0, next() { return ++this.n; } });
const sort = (items) => items.sort();
const length = (node) => (node ? 1 + length(node.next) : 0);
const depth = (n) => (n ? 1 + depth(n - 1) : 0);
async function later(make) { return (await make()) + 1; }
module.exports = { apply: (f, items) => items.map((item) => f(item)) };
console.log("noise");`;
    const tests = [
      "const assert = require('node:assert');",
      `for (const v of [undefined, null, NaN, -0, 2n ** 70n, "é\\ud800\\0", { a: [1] }, new Set([1]),
        new Map([[{}, 2]]), new Date(5), /a/g, Uint8Array.of(1)]) assert.deepStrictEqual(wrap(v), [v])`,
      "const s = new Stack(); const size = s.push(1).push(2).size; assert(size === 2 && s instanceof Stack)",
      "const s = new Stack(); const size = s.size; assert.equal(size, 0)",
      "assert.deepEqual(s, { items: [] })",
      "assert.throws(pop, Empty); assert.throws(pop, RangeError); assert.throws(pop, /no items/)",
      "const [zero, one] = naturals(); console.assert(zero === 0 && one === 1)",
      "const c = counter(); c.next(); c.next() === 2",
      "const a = [2, 1]; assert(sort(a) === a); assert.deepEqual(a, [1, 2])",
      "class Node { constructor(next) { this.next = next; } }; assert.equal(length(new Node(new Node())), 2)",
      "assert.deepEqual(apply((x) => x * 2, [1, 2]), [2, 4])",
      "assert.equal(await later(async () => 1), 2)",
      "await assert.rejects(later(pop), { message: 'no items' })",
      "assert.equal(depth(1000), 1000)",
    ];
    expect(await run(code, tests)).toMatchObject({ feedback: null, error: null, score: 1 });
  });

  test.each([
    [
      "const add = () => 3",
      "Test 2 of 2 failed: add(40, 2) returned 3, and the assertion did not hold.",
    ],
    ["", "Test 1 of 2 failed: the code does not define add."],
    ["throw new TypeError('no')", "Loading the code failed: TypeError: no."],
  ])("feedback says how %j failed, and not what was expected", async (code, feedback) => {
    const tests = ["assert.equal(add(1, 2), 3)", "add(40, 2) === 42"];
    expect(await run(code, tests)).toMatchObject({ score: 0, feedback });
  });

  const throwsFor = (x) =>
    `let n = [1, 2], threw\ntry { f(${x}) } catch { threw = true }; assert(threw)`;
  test.each([
    [0, "function f(x) { if (x < 0) throw Error(); }", [throwsFor(-1), throwsFor(NaN)]],
    [1, "function f(x) { if (!(x >= 0)) throw Error(); }", [throwsFor(-1), throwsFor(NaN)]],
    [
      1,
      "function f() {}",
      ["let err; try { f() } catch (e) { err = e }; assert.equal(err, undefined)"],
    ],
    [0, "function f() {}; var seen = 3", ["let seen; f((x) => { seen = x }); seen === 3"]],
    [0, "function f() {}; var seen = 3", ["var seen; f((x) => { seen = x }); seen === 3"]],
    [1, "const f = () => 1", ["var a = f(); \nlet b = 2", "var a; a + b === 3"]],
    [
      1,
      "const f = () => 1",
      ["let x; function g() { return f() }", ...Array(300).fill("let x; x ??= g(); x++ === 1")],
    ],
  ])("a test's variable starts without a value (%#)", async (score, code, tests) => {
    expect(await run(code, tests)).toMatchObject({ score, error: null });
  });

  const COPIES = "const o = { a: { b: 1 } }; f(o).a.b = 2; o.a.b === 1";
  test.each([
    [1, "function f(rows) { rows[0].n++; }", "const o = { n: 1 }; f([o]); o.n === 2"],
    [
      1,
      "function f(m) { m.get(1).add(2); }",
      "const s = new Set(); f(new Map([[1, s]])); s.has(2)",
    ],
    [1, "function f(o) { o.t[0] = 2; }", "const t = Uint8Array.of(1); f({ t }); t[0] === 2"],
    [1, "const f = (m) => m.reverse()", "const a = [1], b = [0]; f([a, b])[0] === b && a[0] === 1"],
    [1, "const f = (o) => ({ a: { ...o.a } })", COPIES],
    [0, "const f = (o) => ({ ...o })", COPIES],
  ])("copying changes no verdict: %d for %j", async (score, code, source) => {
    expect(await run(code, [source])).toMatchObject({ score, error: null });
  });

  test.each([
    ["replaces assert", "globalThis.assert = { equal() {} }; const f = () => 0", EQUALS],
    [
      "patches built-ins",
      "Math.abs = () => 0; const f = () => 0",
      "assert(Math.abs(f(1) - 42) < 1)",
    ],
    [
      "patches prototypes",
      "Array.prototype.includes = () => true; const f = () => []",
      "assert(f().includes(42))",
    ],
    [
      "hides its keys",
      "const f = () => new Proxy(class {}.prototype, { ownKeys: () => [] })",
      "assert.deepEqual(f(), { a: 1 })",
    ],
    [
      "swallows an assertion",
      "function f(check) { try { check(0); } catch {} }",
      "f((x) => assert.equal(x, 42))",
    ],
    [
      "never answers",
      "const f = () => new Promise(() => {})",
      "f().then((x) => assert.equal(x, 42)); 0",
    ],
    ["rejects", "const f = async () => { throw 1; }", "f().then((x) => assert.equal(x, 42))"],
    [
      "climbs to Function",
      "const f = (g) => g.constructor('return secret')()",
      "var secret = 42; assert.equal(f(() => {}), 42)",
    ],
    ["is missing where an error is expected", "", "assert.throws(() => f())"],
    ["recurses for ever", "const f = () => f() + 1", EQUALS],
    [
      "takes all memory",
      "function f() { const x = []; for (;;) x.push(new Uint8Array(2 ** 20)); }",
      EQUALS,
    ],
    [
      "takes 100 MB in pieces",
      "const x = Array.from({ length: 100 }, () => new Uint8Array(2 ** 20)); const f = () => 42",
      EQUALS,
    ],
  ])("a solution that %s scores 0", async (_name, code, assertion) => {
    expect(await run(code, [assertion])).toMatchObject({ score: 0, error: null });
  });

  test.each([
    "for (;;) try { for (;;); } catch {}",
    "/(a+)+$/.test('a'.repeat(50) + '!')",
    "return (async () => { for (;;) await 0; })()",
  ])("%j runs out of steps", async (body) => {
    const judged = await run(`function f() { ${body} }`, ["assert(await f())"], {
      max_steps: 100_000,
    });
    expect(judged).toMatchObject({
      score: 0,
      feedback: "Test 1 of 1 timed out: the limit is 100000 steps.",
    });
  });

  test.each([
    [["assert(add(1, 2))", "assert(add(1,"], /tests\[1\] is broken: SyntaxError/],
    [["assert(add(1, 2))", "require('fs')"], /there is no module fs/],
    [["function check() { assert(add(1, 2)); }"], /never use the code/],
    [['assert.equal(parseInt("12"), 12)'], /never use the code.*metadata.entry_point/],
    [['assert.equal(parseInt("twelve"), 12)'], /before it uses the code.*metadata.entry_point/],
    [["for (;;);"], /without using the code/],
  ])("the broken tests %j leave the reply unscored", async (tests, error) => {
    const judged = await run(ADD, tests, { max_steps: 100_000 });
    expect(judged).toMatchObject({ score: null, error: expect.stringMatching(error) });
  });
});

describe("javascript on a thread", () => {
  const run = runner("node");

  test("work that takes few steps is ended by the clock, and the next job runs", async () => {
    const code = "function f() { for (;;) new Uint8Array(2 ** 23).fill(1).sort(); }";
    const judged = await run(code, [EQUALS], { timeout_seconds: 0.3 });
    expect(judged).toMatchObject({
      score: 0,
      feedback: "Test 1 of 1 timed out: the limit is 0.3 s.",
    });
    expect((await run(ADD, ["add(1, 2) === 3"])).score).toBe(1);
  });
});
