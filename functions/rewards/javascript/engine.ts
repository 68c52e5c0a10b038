// One QuickJS in a WebAssembly instance of its own. Nothing is freed piece by piece: the whole
// instance is dropped after its job.
import releaseSync from "@jitl/quickjs-wasmfile-release-sync";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSSyncVariant,
} from "quickjs-emscripten-core";

const PAGES_PER_MB = 16;
const INITIAL_MB = 16;
const STACK_BYTES = 2 ** 20;
/** JS_EVAL_FLAG_ASYNC: the script may use await, and gives a promise of { value }. */
const AS_ASYNC_SCRIPT = 1 << 7;
const COMPILE_ONLY = 1 << 5;

export type HostFunction = (...texts: string[]) => string | undefined;

export class Engine {
  private readonly context: QuickJSContext;
  private exports: QuickJSHandle | undefined;

  private constructor(context: QuickJSContext) {
    this.context = context;
  }

  /** QuickJS asks `shouldStop` every 10,000 steps. */
  static async open(wasmModule: WebAssembly.Module, memoryMb: number, shouldStop: () => boolean) {
    // QuickJS's own memory limit does not bound the total.
    const wasmMemory = new WebAssembly.Memory({
      initial: INITIAL_MB * PAGES_PER_MB,
      maximum: memoryMb * PAGES_PER_MB,
    });
    const base = releaseSync as unknown as QuickJSSyncVariant;
    const module = await newQuickJSWASMModuleFromVariant(
      newVariant(base, { wasmModule, wasmMemory }),
    );
    const runtime = module.newRuntime();
    runtime.setMaxStackSize(STACK_BYTES);
    runtime.setInterruptHandler(shouldStop);
    return new Engine(runtime.newContext());
  }

  /** `program` is a function of `hostFunctions`, which returns what `call` can reach. */
  start(program: string, hostFunctions: HostFunction[]): void {
    const { context } = this;
    const handles = hostFunctions.map((run) =>
      context.newFunction("", (...given) => {
        const text = run(...given.map((handle) => context.getString(handle)));
        return text === undefined ? undefined : context.newString(text);
      }),
    );
    const main = this.unwrap(context.evalCode(program, "harness.js", 0));
    this.exports = this.unwrap(context.callFunction(main, context.undefined, handles));
  }

  call(name: string, text = ""): string {
    return this.context.newString(text).consume((handle) => this.callWith(name, handle));
  }

  check(source: string): void {
    this.unwrap(this.context.evalCode(source, "test.js", AS_ASYNC_SCRIPT | COMPILE_ONLY));
  }

  /** The variables that a script hoists, found by stopping it at once in a context of its own. */
  variablesOf(source: string): string[] {
    const scratch = this.context.runtime.newContext();
    scratch.evalCode(`throw 0;${source}`, "test.js", AS_ASYNC_SCRIPT).dispose();
    const listing = this.unwrap(scratch.evalCode("({}).constructor.keys(this)", "harness.js", 0));
    const names: string[] = listing.consume((handle) => scratch.dump(handle));
    scratch.dispose();
    return names;
  }

  run(source: string): void {
    this.unwrap(this.context.evalCode(source, "solution.js", 0)).dispose();
  }

  /** Starts a script, and gives its promise to the program's function `watcher`. */
  runAsync(source: string, watcher: string): void {
    this.callWith(watcher, this.unwrap(this.context.evalCode(source, "test.js", AS_ASYNC_SCRIPT)));
  }

  /** Runs a promise's callback, and tells whether there was one. */
  runPendingJob(): boolean {
    const { runtime } = this.context;
    if (!runtime.hasPendingJob()) return false;
    this.unwrap(runtime.executePendingJobs(1));
    return true;
  }

  private callWith(name: string, argument: QuickJSHandle): string {
    const { context } = this;
    const result = context
      .getProp(this.exports as QuickJSHandle, name)
      .consume((callee) => this.unwrap(context.callFunction(callee, context.undefined, argument)));
    return result.consume((text) =>
      context.typeof(text) === "string" ? context.getString(text) : "",
    );
  }

  private unwrap<Value>(result: { value: Value; error?: undefined } | { error: QuickJSHandle }) {
    if (!result.error) return result.value;
    const thrown = this.context.dump(result.error);
    const text = thrown?.message === undefined ? thrown : `${thrown.name}: ${thrown.message}`;
    // With no memory left for an error, QuickJS throws null.
    throw new Error(String(text || "out of memory"));
  }
}
