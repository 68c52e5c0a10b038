// Runs inside the tests' QuickJS: the common part of Node's assert module. Values are compared
// here, by their data, so no method of the solution's takes part.
export const ASSERT = `(remotes, onFailure) => {
  const isObject = (value) => typeof value === "object" && value !== null;
  const kindOf = (value) => Object.prototype.toString.call(value);

  function pairsOff(left, right, same) {
    const unmatched = [...right];
    return [...left].every((item) => {
      const index = unmatched.findIndex((other) => same(item, other));
      return index !== -1 && unmatched.splice(index, 1);
    });
  }

  const deeply = (sameLeaf) => function same(a, b) {
    if (!isObject(a) || !isObject(b)) return !isObject(a) && !isObject(b) && sameLeaf(a, b);
    if (a === b) return true;
    if (kindOf(a) !== kindOf(b) || a instanceof Promise) return false;
    if (a instanceof Date) return Object.is(a.getTime(), b.getTime());
    if (a instanceof RegExp || a instanceof Error) return String(a) === String(b);
    if (a instanceof Set || a instanceof Map) return a.size === b.size && pairsOff(a, b, same);
    if (Array.isArray(a)) {
      return a.length === b.length && Array.from(a).every((item, index) => same(item, b[index]));
    }
    const keys = Object.keys(a);
    const others = new Set(Object.keys(b));
    if (keys.length !== others.size) return false;
    return keys.every((key) => others.has(key) && same(a[key], b[key]));
  };

  function check(holds) {
    if (holds) return;
    onFailure();
    throw Object.assign(new Error("the assertion failed"), { name: "AssertionError" });
  }

  function fits(error, expected) {
    if (expected === undefined || typeof expected === "string") return true;
    if (expected instanceof RegExp) return expected.test(String(error));
    if (typeof expected === "function") {
      const isClass = remotes.has(expected) || expected === Error || Error.isPrototypeOf(expected);
      return isClass ? error instanceof expected : expected(error) === true;
    }
    const hidden = expected instanceof Error ? ["name", "message"] : [];
    return [...Object.keys(expected), ...hidden].every((key) =>
      expected[key] instanceof RegExp
        ? expected[key].test(error?.[key])
        : deeply(Object.is)(error?.[key], expected[key]),
    );
  }

  function build(sameLeaf) {
    const assert = (holds) => check(holds);
    const comparisons = {
      Equal: sameLeaf,
      StrictEqual: Object.is,
      DeepEqual: deeply(sameLeaf),
      DeepStrictEqual: deeply(Object.is),
    };
    for (const [name, same] of Object.entries(comparisons)) {
      assert[name[0].toLowerCase() + name.slice(1)] = (a, b) => check(same(a, b));
      assert["not" + name] = (a, b) => check(!same(a, b));
    }
    return Object.assign(assert, {
      ok: assert,
      fail: () => check(false),
      match: (text, pattern) => check(typeof text === "string" && pattern.test(text)),
      doesNotMatch: (text, pattern) => check(typeof text === "string" && !pattern.test(text)),
      doesNotThrow: (run) => void run(),
      throws(run, expected) {
        try {
          run();
        } catch (error) {
          return check(fits(error, expected));
        }
        check(false);
      },
      rejects: (work, expected) =>
        Promise.resolve(typeof work === "function" ? work() : work).then(
          () => check(false),
          (error) => check(fits(error, expected)),
        ),
    });
  }

  const strict = build(Object.is);
  return Object.assign(build((a, b) => a == b || Object.is(a, b)), { strict });
}`;
