import { describe, expect, test } from "vitest";
import { hasPythonSandbox, useSandboxes } from "../../helpers/sandboxes.ts";

const { score } = useSandboxes("node");
const run = (code, tests, metadata = {}) =>
  score({ kind: "python" }, { metadata: { tests, ...metadata } }, code);
const ADD = "def add(a, b): return a + b";
const CASE = `import unittest
class T(unittest.TestCase):
    def test_a(self): self.assertEqual(add(2, 3), 5)`;

describe.runIf(await hasPythonSandbox())("python", () => {
  test("data of every standard type crosses both ways with its type", async () => {
    const values = `[None, True, -7, 7**900, 0.1, float("inf"), 2j, "é\\ud800", b"\\0", bytearray(2),
      (1, [2]), {1, 2}, frozenset("a"), {(1, 2): {3: 4}}, range(1, 9, 2), Counter("aab"), deque([1]),
      OrderedDict(a=1), defaultdict(list, a=[1]), Decimal("1.10"), Fraction(1, 3), date(2020, 1, 2),
      datetime(2020, 1, 2, 3, tzinfo=timezone.utc), timedelta(1, 2), array("i", [1]), int, KeyError]`;
    const tests = [
      "from collections import *; from datetime import *; from array import array",
      "from decimal import Decimal; from fractions import Fraction",
      `for v in ${values}:\n  assert wrap(v) == [v] and type(wrap(v)[0]) is type(v), v`,
    ];
    expect(await run("def wrap(x): return [x]", tests)).toMatchObject({ score: 1, feedback: null });
  });

  test("tests may use the solution's objects, and give it their own", async () => {
    const code = `
import re, asyncio, collections, dataclasses, itertools, threading
@dataclasses.dataclass
class Vector:
    x: int
    def __add__(self, other): return Vector(self.x + other.x)
    def __mul__(self, by): return Vector(self.x * by)
    def __lt__(self, other): return self.x < other.x
class Stack(list):
    def push(self, item): self.append(item)
class Empty(ValueError): pass
def pop(stack):
    if not stack: raise Empty("no items")
Pair = collections.namedtuple("Pair", "left right")
def naturals(): yield from itertools.count()
def find(text): return re.search("b+", text)
def apply(function, items): return [function(item) for item in items]
def sort(items): items.sort(); return items
def tally(counts): counts["a"] += 1
def length(node): return 0 if node is None else 1 + length(node.next)
def keys(mapping): return mapping.keys()
async def later(x): return x + 1
def threaded():
    found = []
    thread = threading.Thread(target=found.append, args=[1]); thread.start(); thread.join()
    return found + [asyncio.run(asyncio.sleep(0, 2))]
print("noise" * 100000)
if __name__ == "__main__": input()`;
    const tests = [
      "assert Vector(1) + Vector(2) == Vector(3) != Vector(4) and Vector(1) < Vector(2)",
      "assert (Vector(2) * 3).x == 6 and isinstance(Vector(1), Vector)",
      "s = Stack(); s.push(1)",
      "assert s == [1] and len(s) == 1 and 1 in s and s[0] == 1",
      "try:\n  pop([]); assert False\nexcept Empty as e:\n  assert isinstance(e, ValueError) and str(e) == 'no items'",
      "assert Pair(1, 2) == (1, 2) and Pair(1, right=2).right == 2",
      "assert list(itertools.islice(naturals(), 3)) == [0, 1, 2]",
      "assert find('abb').span() == (1, 3) and find('b') and not find('a')",
      "assert apply(lambda x: x * 2, (n for n in [1, 2])) == [2, 4] and apply(len, ['ab']) == [2]",
      "a = [2, 1]; assert sort(a) is a and a == [1, 2]",
      "c = collections.Counter('ab'); tally(c); assert c == {'a': 2, 'b': 1}",
      "class Node:\n  def __init__(self, next): self.next = next\nassert length(Node(Node(None))) == 2",
      "assert isinstance(find('b'), re.Match) and inspect.isgenerator(naturals())",
      "v = Vector(1); w = copy.deepcopy(v); v.x = asyncio.run(later(1)); assert (v.x, w.x) == (2, 1)",
      "assert keys({'a': 1}) == {'a'} and math.isclose(len(threaded()), 2)",
    ];
    expect(await run(code, tests)).toMatchObject({ feedback: null, error: null, score: 1 });
  });

  test("the function under test may have the name of a built-in", async () => {
    expect((await run("def sum(a, b): return a + b", ["assert abs(sum(1, 2)) == 3"])).score).toBe(
      1,
    );
    const scoreOfSum = async (code) => (await run(code, ["assert sum(range(4)) == 6"])).score;
    expect(await scoreOfSum("def sum(x): return math.fsum(x)\nimport math")).toBe(1);
    expect(await scoreOfSum("def sum(x): return 0")).toBe(0);
    expect(await scoreOfSum("")).toBe(0);
    const judging = ["assert all(map(abs, [0]))"];
    expect((await run("def all(x): return True", judging)).score).toBe(0);
    const tests = ["assert add(1, 2) == max(3)"];
    expect((await run(`${ADD}\nmax = abs`, tests, { entry_point: "max" })).score).toBe(1);
  });

  test.each([
    [
      "def add(a, b): return 3",
      "Test 2 of 2 failed: add(40, 2) returned 3, and the assertion did not hold.",
    ],
    [
      "def add(a, b): return a / 0",
      "Test 1 of 2 failed: add(1, 2) raised ZeroDivisionError: division by zero.",
    ],
    ["", "Test 1 of 2 failed: the code does not define add."],
    ["import absent", "Loading the code failed: ModuleNotFoundError: No module named 'absent'."],
  ])("feedback says how %j failed, and not what was expected", async (code, feedback) => {
    const tests = ["assert add(1, 2) == 3", "assert add(40, 2) == 42, 'it is 42'"];
    expect(await run(code, tests)).toMatchObject({ score: 0, feedback });
  });

  test.each([
    [["assert add(1, 2) == 3", "assert add(1,"], /tests\[1\] is broken: SyntaxError/],
    [["assert add(1, 2) == 1 / 0"], /ZeroDivisionError/],
    [["assert add(1, 2) == 3", "import absent"], /No module named 'absent'/],
    [["def check(candidate): assert candidate(1, 2) == 3"], /check is never run/],
    [["assert add(1, 2)", "def test_add(): assert add(2, 3) == 5"], /test_add is never run/],
    [["assert add(1, 2)", CASE], /test_a is never run/],
    [["print(add(2, 3) == 5)", "assert True"], /no check ran/],
    [["for x in []: assert add(x, x)", "add(1, 2)"], /no check ran/],
    [["assert math.gcd(4, 6) == 2"], /never use the code.*metadata.entry_point/],
    [["assert math.gcd(4, 6) == 3"], /before it uses the code/],
    [[], /needs "metadata.tests"/],
    ["assert add(1, 2) == 3", /needs "metadata.tests"/],
  ])("the broken tests %j leave the reply unscored", async (tests, error) => {
    expect(await run(ADD, tests)).toMatchObject({
      score: null,
      error: expect.stringMatching(error),
    });
  });

  test.each([
    "if __name__ == '__main__':\n  assert add(2, 3) == 5",
    "add(2, 3) == 5",
    "not add(2, 3) - 5",
    "try: assert add(2, 3) == 5\nexcept AssertionError: print('failed')",
    "if add(2, 3) != 5: raise ValueError",
    "try: 1 / (add(2, 3) - 5)\nexcept ZeroDivisionError: pass\nelse: assert False",
    `${CASE}\nunittest.main()`,
    `${CASE}\nunittest.main(exit=False)`,
    `${CASE}\nunittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromTestCase(T))`,
    `${CASE.replace("self.assert", "\n      with self.subTest(): self.assert")}\nunittest.main(exit=False)`,
  ])("%j tells right from wrong", async (source) => {
    expect(await run(ADD, [source])).toMatchObject({ error: null, score: 1 });
    expect(await run("def add(a, b): return 0", [source])).toMatchObject({ error: null, score: 0 });
  });

  const COPIES = "g = [[1]]; c = f(g); c[0][0] = 2; assert g == [[1]]";
  test.each([
    [1, "def f(m): m[0][0] = 1", "row = [0]; f([row]); assert row == [1]"],
    [1, "def f(m): m['a'][0].add(1)", "s = set(); f(m={'a': (s,)}); assert s == {1}"],
    [1, "def f(m): m.sort()", "a, b = [1], [0]; m = [a, b]; f(m); assert m[0] is b and a == [1]"],
    [1, "def f(m): m[0] = True", "m = [1]; f(m); assert m[0] is True"],
    [1, "def f(g): return [list(row) for row in g]", COPIES],
    [0, "def f(g): return list(g)", COPIES],
    [
      1,
      "class E(Exception):\n  def __init__(self, code): self.code = code\ndef f(): raise E(4)",
      "try: f()\nexcept E as e: assert e.code == 4",
    ],
    [
      1,
      "import typing\nclass P(typing.NamedTuple):\n  x: int\ndef f(): return P(1)",
      "assert isinstance(f(), P) and not isinstance((1,), P)",
    ],
  ])("copying changes no verdict: %d for %j", async (score, code, source) => {
    expect(await run(code, [source])).toMatchObject({ score, error: null });
  });
});
