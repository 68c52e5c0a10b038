// Runs inside QuickJS, in the tests' engine and in the solution's. Data crosses between them as
// JSON and is built again from standard types. Anything else stays, and a proxy stands for it.
// It is text because a bundler would rewrite a function.
export const BRIDGE = `(send, mayTouch, onGarbled) => {
  const { parse, stringify } = JSON;
  const TYPED = [Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array,
    Uint32Array, Float32Array, Float64Array, BigInt64Array, BigUint64Array];
  const ERRORS = [TypeError, RangeError, SyntaxError, ReferenceError, URIError, Error];
  const SYMBOLS = [Symbol.iterator, Symbol.asyncIterator];
  const lent = [];
  const lentNumbers = new Map();
  const borrowed = new Map();
  const remotes = new WeakMap();
  const state = { unsettled: 0, lastCall: null };

  const isObject = (value) => Object(value) === value;
  const is = (value, kind) => Object.getPrototypeOf(value) === kind.prototype;
  const isRecord = (value) =>
    (is(value, Object) || Object.getPrototypeOf(value) === null) &&
    Reflect.ownKeys(value).every((key) => {
      const property = Object.getOwnPropertyDescriptor(value, key);
      return "value" in property && typeof property.value !== "function";
    });
  const each = (items) => Array.from(items, (item) => encode(item));

  /** While a call's outcome crosses: the containers in its arguments, or their places in that list. */
  let originals = [];
  let places = new Map();

  function lend(value) {
    if (value === globalThis) throw new TypeError("the global object cannot cross");
    if (!lentNumbers.has(value)) lentNumbers.set(value, lent.push(value) - 1);
    return lentNumbers.get(value);
  }

  function encode(value) {
    if (value === undefined) return ["undefined"];
    if (typeof value === "bigint") return ["bigint", String(value)];
    if (typeof value === "symbol") return ["symbol", SYMBOLS.indexOf(value)];
    if (Object.is(value, -0)) return ["number", "-0"];
    if (typeof value === "number" && !Number.isFinite(value)) return ["number", String(value)];
    if (!isObject(value)) return value;
    if (remotes.has(value)) return ["yours", remotes.get(value).number];
    if (places.has(value)) return ["given", places.get(value)];
    if (typeof value === "function") return ["function", lend(value), String(value.name)];
    if (is(value, Array)) return ["array", each(value)];
    if (is(value, Set)) return ["set", each(value)];
    if (is(value, Map)) return ["map", each(value)];
    if (is(value, Date)) return ["date", encode(value.getTime())];
    if (is(value, RegExp)) return ["regexp", value.source, value.flags];
    if (value instanceof Promise) return ["promise", lend(value)];
    if (value instanceof Error) {
      const kind = ERRORS.findIndex((kind) => value instanceof kind);
      const fields = { ...value, name: value.name, message: value.message };
      return ["error", lend(value), kind, each(Object.entries(fields))];
    }
    const typed = TYPED.findIndex((kind) => is(value, kind));
    if (typed !== -1) return ["typed", typed, each(value)];
    if (isRecord(value)) return ["record", each(Object.entries(value))];
    return ["object", lend(value), String(value.constructor?.name ?? "object")];
  }

  const at = (list, index) => {
    if (!Number.isInteger(index) || !(index in list)) throw new TypeError("not a value");
    return list[index];
  };
  function recordOf(encoded) {
    const entries = encoded.map(decode).map(([key, value]) => [key, value]);
    if (entries.some(([key]) => typeof key !== "string")) throw new TypeError("not a value");
    return Object.fromEntries(entries);
  }

  const DECODERS = {
    __proto__: null,
    undefined: () => undefined,
    bigint: (digits) => BigInt(digits),
    number: (text) => Number(text),
    symbol: (index) => (index === -1 ? Symbol() : at(SYMBOLS, index)),
    array: (items) => items.map(decode),
    set: (items) => new Set(items.map(decode)),
    map: (items) => new Map(items.map(decode)),
    date: (time) => new Date(decode(time)),
    regexp: (source, flags) => new RegExp(source, flags),
    typed: (index, items) => at(TYPED, index).from(items.map(decode)),
    record: recordOf,
    given: (index) => at(originals, index),
    yours: (number) => at(lent, number),
    function: (number, name) => borrow(number, name, () => proxyOf(function () {}.bind())),
    object: (number, name) => borrow(number, name, () => proxyOf({})),
    promise: (number) => borrow(number, "Promise", promiseOf),
    error: (number, kind, fields) =>
      borrow(number, "Error", () => {
        const error = new (at(ERRORS, kind))();
        for (const [key, value] of Object.entries(recordOf(fields))) {
          const enumerable = key !== "name" && key !== "message";
          Object.defineProperty(error, key, { value, enumerable, writable: true });
        }
        return error;
      }),
  };

  function decode(encoded) {
    if (!isObject(encoded)) return encoded;
    const [tag, ...parts] = encoded;
    return DECODERS[tag](...parts);
  }

  function borrow(number, name, make) {
    if (!borrowed.has(number)) {
      const standIn = make();
      borrowed.set(number, standIn);
      remotes.set(standIn, { number, name: String(name) });
    }
    return borrowed.get(number);
  }

  function promiseOf() {
    const promise = new Promise((resolve, reject) => {
      // Later, once the promise is known as the other side's.
      Promise.resolve().then(() => ask("then", promise, resolve, reject)).catch(reject);
    });
    state.unsettled++;
    const settled = () => state.unsettled--;
    promise.then(settled, settled);
    return promise;
  }

  function proxyOf(target) {
    const isKey = (key) => typeof key === "string" || SYMBOLS.includes(key);
    const proxy = new Proxy(target, {
      get(_, key) {
        if (key === Symbol.hasInstance) {
          return (value) => remotes.has(value) && ask("instanceof", value, proxy) === true;
        }
        return isKey(key) ? ask("get", proxy, key) : undefined;
      },
      set: (_, key, value) => ask("set", proxy, key, value),
      has: (_, key) => isKey(key) && ask("has", proxy, key),
      ownKeys: () => ask("keys", proxy),
      getOwnPropertyDescriptor: (_, key) =>
        ask("keys", proxy).includes(key)
          ? { value: proxy[key], enumerable: true, writable: true, configurable: true }
          : undefined,
      // Only the other side's own objects are passed as "this".
      apply: (_, self, given) => call("call", proxy, remotes.has(self) ? self : undefined, given),
      construct: (_, given) => call("construct", proxy, undefined, given),
    });
    return proxy;
  }

  function refill(own, changed) {
    if (remotes.has(own) || !isObject(own)) return;
    if (own instanceof Map || own instanceof Set) {
      own.clear();
      for (const [key, value] of changed.entries()) own.set ? own.set(key, value) : own.add(key);
    } else if (ArrayBuffer.isView(own)) {
      own.set(changed);
    } else if (is(own, Array)) {
      own.length = 0;
      for (const item of changed) own.push(item);
    } else if (isRecord(own) && !remotes.has(changed)) {
      for (const key of Object.keys(own)) delete own[key];
      Object.defineProperties(own, Object.getOwnPropertyDescriptors(changed));
    }
  }

  /** A shallow copy, or null for what does not cross as a container. */
  function copyOf(value) {
    if (!isObject(value) || remotes.has(value) || typeof value === "function") return null;
    if (is(value, Array)) return [...value];
    const kind = [Set, Map, ...TYPED].find((kind) => is(value, kind));
    if (kind) return new kind(value);
    return isRecord(value) ? { ...value } : null;
  }

  function itemsOf(copy) {
    if (is(copy, Map)) return [...copy].flat();
    return is(copy, Object) ? Object.entries(copy).flat() : copy;
  }

  /** In the same order on both sides, each with the items that it has now. */
  function containersIn(values, found = []) {
    for (const value of values) {
      const copy = isObject(value) && copyOf(value);
      if (!copy) continue;
      const items = [...itemsOf(copy)];
      found.push({ value, items });
      containersIn(items, found);
    }
    return found;
  }

  function call(operation, callee, self, given) {
    const record = { name: remotes.get(callee).name, given };
    state.lastCall = record;
    const containers = containersIn(given).map(({ value }) => value);
    const outcome = ask(operation, callee, self, given);
    try {
      originals = containers;
      const [result, changes] = decode(parse(outcome));
      for (const [index, changed] of changes) refill(at(containers, index), changed);
      record.result = result;
    } catch (error) {
      onGarbled();
      throw error;
    } finally {
      originals = [];
    }
    state.lastCall = record;
    return record.result;
  }

  /** The result and the changed containers, in which a part of an argument is not a copy. */
  function serveCall(run, given) {
    const containers = containersIn(given);
    const result = run();
    const changes = containers.flatMap(({ value, items }, index) => {
      const copy = copyOf(value);
      const now = copy ? [...itemsOf(copy)] : items;
      const isSame = now.length === items.length && now.every((item, at) => Object.is(item, items[at]));
      return isSame ? [] : [[index, copy]];
    });
    try {
      places = new Map(containers.map(({ value }, index) => [value, index]));
      return stringify(encode([result, changes]));
    } finally {
      places = new Map();
    }
  }

  const isOpen = (owner, key) => lentNumbers.has(owner) && mayTouch(owner, key);
  const operations = {
    __proto__: null,
    get: (owner, key) => (isOpen(owner, key) ? owner[key] : undefined),
    set: (owner, key, value) => isOpen(owner, key) && Reflect.set(owner, key, value),
    has: (owner, key) => key in owner,
    keys: (owner) => Object.keys(owner),
    instanceof: (value, kind) => value instanceof kind,
    then: (promise, resolve, reject) => void Promise.prototype.then.call(promise, resolve, reject),
    call: (callee, self, given) => serveCall(() => Reflect.apply(callee, self, given), given),
    construct: (callee, _, given) => serveCall(() => Reflect.construct(callee, given), given),
  };

  function ask(...request) {
    const line = send(stringify(each(request)));
    let verb, value;
    try {
      [verb, value] = parse(line).map(decode);
    } catch (error) {
      onGarbled();
      throw error;
    }
    if (verb === "returned") return value;
    throw value;
  }

  function serve(line) {
    try {
      const [operation, ...operands] = parse(line).map(decode);
      return stringify(["returned", encode(operations[operation](...operands))]);
    } catch (error) {
      return stringify(["raised", encode(error)]);
    }
  }

  return { ask, serve, operations, remotes, state };
}`;
