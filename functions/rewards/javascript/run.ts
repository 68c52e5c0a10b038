// Runs a solution and its tests in two engines that share no memory. The verdict is kept here,
// and the first one stands.
import { messageOf } from "../../../schemas/problem.ts";
import type { JobHost } from "../sandbox/jobs.ts";
import { judgementOf, type Suite, type Verdict } from "../sandbox/suite.ts";
import type { Judgement } from "../scorer.ts";
import { Engine } from "./engine.ts";
import { SOLUTION, TESTS } from "./guests.ts";

export interface JavaScriptJob {
  kind: "javascript";
  suite: Suite;
  maxSteps: number;
}

const STEPS_PER_CHECK = 10_000;
/** A message takes as long as about this many steps. */
const STEPS_PER_MESSAGE = 100;
const MAX_DETAIL_CHARACTERS = 500;
/** Without a thread only the wall clock can be read, and the machine may be busy. */
const WALL_CLOCK_ALLOWANCE = 4;
const ENTRY_POINT_HINT = "If the function has a built-in's name, give it as metadata.entry_point";
const IDENTIFIER = /[\p{ID_Start}$_][\p{ID_Continue}$]*/gu;
const UNINDENTED_DECLARATION = /^(?:const|let) /gm;
const MAY_LACK_A_VALUE = /\b(?:let|var)\b/;
const EXPORT = /^export\s+(?:default\s+)?(?=(?:async|function|class|const|let|var)\b)/gm;
const EXPORT_LIST = /^export\s+(?:default\s+)?(?=[\w$]+;?$|\{[\w$,\s]*\})/gm;

class Trial {
  private readonly job: JavaScriptJob;
  private readonly host: JobHost;
  private tests!: Engine;
  private solution!: Engine;
  private verdict: Verdict | null = null;
  private test: number | null = null;
  private steps = 0;
  private deadline = Number.POSITIVE_INFINITY;
  private hasUsedSolution = false;
  private hasFinishedTest = false;

  constructor(job: JavaScriptJob, host: JobHost) {
    this.job = job;
    this.host = host;
  }

  async run(): Promise<Verdict> {
    const { memoryMb, timeoutSeconds } = this.job.suite;
    const module = await this.host.quickJs();
    const shouldStop = () => this.spend(STEPS_PER_CHECK);
    this.tests = await Engine.open(module, memoryMb, shouldStop);
    this.solution = await Engine.open(module, memoryMb, shouldStop);
    this.solution.start(SOLUTION, [(line) => this.relay(this.tests, line)]);
    this.tests.start(TESTS, [
      (line) => this.relay(this.loadedSolution(), line),
      (event, detail) => void this.hear(event, detail),
    ]);

    this.host.allow(timeoutSeconds, judgementOf(this.lateness(""), this.job.suite));
    if (!this.host.isThread) {
      this.deadline = Date.now() + timeoutSeconds * WALL_CLOCK_ALLOWANCE * 1000;
    }
    this.attempt(() => this.runTests());
    return this.verdict ?? { outcome: "passed", test: null, detail: "" };
  }

  private runTests(): void {
    const { tests: sources, entryPoint } = this.job.suite;
    for (const [index, source] of sources.entries()) {
      this.test = index;
      this.tests.check(source);
    }
    const names = [...new Set(sources.join("\n").match(IDENTIFIER))];
    this.tests.call("offer", JSON.stringify({ names, entryPoint }));
    for (const [index, source] of sources.entries()) {
      this.enter(index);
      this.runTest(source);
      if (this.verdict) return;
    }
    this.test = null;
    if (!this.hasUsedSolution)
      this.decide("broken", `they never use the code. ${ENTRY_POINT_HINT}`);
  }

  private runTest(source: string): void {
    this.hasFinishedTest = false;
    this.startTest(source);
    while (!this.spend(1) && (this.tests.runPendingJob() || this.solution.runPendingJob()));
    if (!this.hasFinishedTest) this.blame("a promise was never settled");
    this.tests.call("end");
  }

  /** Tests share their variables, and yet may each declare the same one. */
  private startTest(source: string): void {
    const sharing = source.replace(UNINDENTED_DECLARATION, "var ");
    if (MAY_LACK_A_VALUE.test(source)) {
      const [declared, kept] = [sharing, source].map((script) => this.tests.variablesOf(script));
      this.tests.call("declare", JSON.stringify({ declared, kept }));
    }
    for (const script of [sharing, `{${sharing}\n}`]) {
      try {
        this.tests.runAsync(script, "watch");
        return;
      } catch (error) {
        // Thrown before any of the test has run.
        if (!messageOf(error).startsWith("SyntaxError: redeclaration")) throw error;
      }
    }
    this.tests.runAsync(`{${source}\n}`, "watch");
  }

  /** Loaded only when a test needs it, so that what goes wrong before is the test's own fault. */
  private loadedSolution(): Engine {
    if (this.hasUsedSolution) return this.solution;
    const { test } = this;
    this.hasUsedSolution = true;
    this.enter(null);
    const script = this.job.suite.code.replace(EXPORT, "").replace(EXPORT_LIST, "");
    this.attempt(() => this.solution.run(script));
    this.enter(test);
    return this.solution;
  }

  private relay(to: Engine, line: string): string | undefined {
    if (this.spend(STEPS_PER_MESSAGE)) return undefined;
    return this.attempt(() => to.call("serve", line));
  }

  private hear(event: string, detail: string): void {
    if (event === "finished") this.hasFinishedTest = true;
    else if (event === "threw") this.blame(detail);
    else if (event === "broken") this.decide("broken", detail);
    else if (this.hasUsedSolution) this.decide("failed", detail);
    else this.decide("broken", `it fails before it uses the code. ${ENTRY_POINT_HINT}`);
  }

  /** Besides a guest's errors, this catches the overflow of the host's stack. */
  private attempt<Result>(work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      this.blame(messageOf(error));
      return undefined;
    }
  }

  /** Tells whether to stop. */
  private spend(steps: number): boolean {
    this.steps += steps;
    const { maxSteps } = this.job;
    if (this.steps > maxSteps) this.verdict ??= this.lateness(`${maxSteps} steps`);
    if (Date.now() > this.deadline) this.verdict ??= this.lateness("");
    return this.verdict !== null;
  }

  private enter(test: number | null): void {
    this.test = test;
    this.host.ifLate(judgementOf(this.verdict ?? this.lateness(""), this.job.suite));
  }

  private lateness(detail: string): Verdict {
    return { outcome: this.hasUsedSolution ? "timed_out" : "slow_test", test: this.test, detail };
  }

  private blame(detail: string): void {
    this.decide(this.hasUsedSolution ? "failed" : "broken", detail);
  }

  private decide(outcome: Verdict["outcome"], detail: string): void {
    this.verdict ??= { outcome, test: this.test, detail: detail.slice(0, MAX_DETAIL_CHARACTERS) };
  }
}

export async function runJavaScript(job: JavaScriptJob, host: JobHost): Promise<Judgement> {
  return judgementOf(await new Trial(job, host).run(), job.suite);
}
