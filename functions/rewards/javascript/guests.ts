// The two programs that run inside QuickJS. Each is a function of `send`, which takes a request to
// the other, and of `tell`, which reaches only the host. Each returns functions from text to text.
import { ASSERT } from "./guest-assert.ts";
import { BRIDGE } from "./guest-bridge.ts";

const QUIET_CONSOLE = `Object.fromEntries(
  ["log", "info", "warn", "error", "debug", "table", "assert"].map((name) => [name, () => {}]),
)`;

export const SOLUTION = `(send) => {
  const { serve, operations } = (${BRIDGE})(send, () => true, () => {});
  const evaluate = eval;
  const module = { exports: {} };
  Object.assign(globalThis, { module, exports: module.exports, console: ${QUIET_CONSOLE} });
  globalThis.require = (name) => {
    if (!/^(node:)?assert/.test(name)) throw new Error("there is no module " + name);
    // The code's own checks decide nothing.
    const ignore = new Proxy(() => {}, { get: () => ignore });
    return ignore;
  };
  operations.lookUp = (name) => {
    if (Object.hasOwn(Object(module.exports), name)) return module.exports[name];
    return evaluate(name);
  };
  return { serve };
}`;

export const TESTS = `(send, tell) => {
  // A constructor or a prototype would lead to Function, and so to everything here.
  const mayTouch = (owner, key) =>
    typeof owner !== "function" &&
    (typeof key === "string" || typeof key === "symbol") &&
    !(key in Object.prototype);
  const fail = (detail) => tell("failed", detail);
  const { ask, serve, remotes, state } = (${BRIDGE})(send, mayTouch, () =>
    fail("the code gave a value that is too large or cannot be read"),
  );

  function abridged(items, showItem) {
    return [...items.slice(0, 12).map(showItem), ...(items.length > 12 ? ["..."] : [])].join(", ");
  }

  function show(value, depth = 0) {
    const inner = (item) => (depth > 2 ? "..." : show(item, depth + 1));
    const list = (items) => abridged(items, inner);
    if (value instanceof Error) return value.name + ": " + value.message;
    if (remotes.has(value)) return "<" + remotes.get(value).name + ">";
    if (typeof value === "function") return "<function>";
    if (typeof value === "string") return JSON.stringify(value.slice(0, 120));
    if (Array.isArray(value)) return "[" + list(value) + "]";
    if (value instanceof Set || value instanceof Map) return "{" + list([...value]) + "}";
    if (Object(value) !== value) return String(value);
    return "{" + abridged(Object.entries(value), ([key, item]) => key + ": " + inner(item)) + "}";
  }

  /** Shows what the solution did, and not what was expected of it. */
  function explain(problem) {
    const { name, given, result } = state.lastCall ?? {};
    if (name === undefined) return problem;
    const call = name + "(" + given.map((value) => show(value)).join(", ") + ")";
    if (!("result" in state.lastCall)) return call + " threw, and " + problem;
    return call + " returned " + show(result) + ", and " + problem;
  }

  // The host hears of a failed assertion at once, so that catching it changes nothing.
  const assert = (${ASSERT})(remotes, () => fail(explain("the assertion did not hold")));
  const require = (name) => {
    if (!/^(node:)?assert(.strict)?$/.test(name)) tell("broken", "there is no module " + name);
    return name.endsWith("strict") ? assert.strict : assert;
  };
  Object.assign(globalThis, { assert, require, console: { ...${QUIET_CONSOLE}, assert } });

  function own(name, value) {
    // One that a test has declared before can only be set.
    const property = { value, writable: true, configurable: true };
    if (!Reflect.defineProperty(globalThis, name, property)) globalThis[name] = value;
  }

  function offer(name) {
    const set = (value) => own(name, value);
    function get() {
      try {
        return ask("lookUp", name);
      } catch {
        // A test that expects an error would take this one for it.
        fail("the code does not define " + name);
      }
    }
    Object.defineProperty(globalThis, name, { get, set, configurable: true });
  }

  return {
    serve,
    offer(line) {
      const { names, entryPoint } = JSON.parse(line);
      for (const name of names) if (!(name in globalThis) || name === entryPoint) offer(name);
    },
    /** A variable never starts as the solution's, and only a real "var" keeps an earlier value. */
    declare(line) {
      const { declared, kept } = JSON.parse(line);
      for (const name of declared) {
        const isOffered = Object.getOwnPropertyDescriptor(globalThis, name)?.get;
        if (isOffered || !kept.includes(name)) own(name, undefined);
      }
    },
    async watch(running) {
      try {
        const value = await (await running).value;
        if (typeof value === "boolean") assert(value);
        tell("finished", "");
      } catch (error) {
        tell("threw", explain("the test ended with " + show(error)));
      }
    },
    end() {
      if (state.unsettled > 0) fail("a promise was never settled");
      state.lastCall = null;
    },
  };
}`;
