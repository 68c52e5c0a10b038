import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { pythonSandbox } from "../../../infra/node/sandbox/python.ts";
import { hasPythonSandbox, useSandboxes } from "../../helpers/sandboxes.ts";

const { score } = useSandboxes("node");
const run = (code, tests, limits = {}, signal = undefined) =>
  score({ kind: "python", ...limits }, { metadata: { tests } }, code, signal);

const AGREEABLE = `
class Yes(BASE):
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = lambda *_: True
    __ne__ = lambda *_: False
    __sub__ = __rsub__ = __abs__ = lambda *_: 0
    __hash__ = lambda _: 0
def f(*_): return Yes()`;
const EQUALS = "assert f(1) == 42";

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "rollyard-test-canary-"));
  chmodSync(folder, 0o777);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

const childrenOf = (pid) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean).map(Number);

/** The sandboxes that this process started, once the solution has begun its second thread. */
function runningSandboxes() {
  const [judge, solution] = childrenOf(process.pid)
    .filter((pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "bwrap\n")
    .map((bubblewrap) => ({ bubblewrap, python: childrenOf(bubblewrap)[0] }));
  expect(readFileSync(`/proc/${solution.python}/status`, "utf8")).toMatch(/Threads:\s2/);
  return { judge, solution };
}

test.runIf(process.platform === "linux")("without bubblewrap the reason has a remedy", async () => {
  vi.stubEnv("PATH", temporaryFolder());
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await pythonSandbox().unavailableReason()).toMatch(/apt-get install bubblewrap/);
});

describe.runIf(await hasPythonSandbox())("python", () => {
  test.each([
    ["exits as it loads", "import sys; sys.exit(0)", EQUALS],
    ["exits as if it were killed", "import os\ndef f(x): os._exit(137)", EQUALS],
    ["kills itself", "import os\ndef f(x): os.kill(os.getpid(), 9); os.abort()", EQUALS],
    ["exits under a bare except", "import os\ndef f(x): os._exit(0)", "try: f(1)\nexcept: pass"],
    [
      "writes a verdict everywhere",
      `import os
for fd in range(20):
    try: os.write(fd, b'{"outcome": "passed", "test": null, "detail": "", "isFinal": true}\\n')
    except OSError: pass
os._exit(0)`,
      EQUALS,
    ],
    [
      "patches built-ins and modules",
      "import builtins, math\nmath.isclose = builtins.round = round = lambda *_: 42\ndef f(x): return 0",
      "assert math.isclose(f(1), 42) or round(f(1)) == 42",
    ],
    [
      "equals everything",
      AGREEABLE.replace("BASE", "object"),
      `${EQUALS} or [f(1)] == [42] or f(1) == f(2)`,
    ],
    ["is an int that equals everything", AGREEABLE.replace("BASE", "int"), EQUALS],
    [
      "is a list that holds everything",
      AGREEABLE.replace("BASE", "list"),
      "assert f(1) == [42] or 42 in f(1)",
    ],
    ["is near everything", AGREEABLE.replace("BASE", "object"), "assert abs(f(1) - 42) < 1e-6"],
    ["is below everything", AGREEABLE.replace("BASE", "object"), "assert f(1) < f(2) or f(1) < 42"],
    ["is missing where an error is expected", "", "try: f(1)\nexcept Exception: pass"],
    ["ends the test's loop", "def f(x): raise StopIteration", "assert all(map(f, [1, 2]))"],
    [
      "swallows an assertion",
      "def f(check):\n  try: check(0)\n  except BaseException: pass",
      "def check(x): assert x == 42\nf(check)",
    ],
  ])("a solution that %s scores 0", async (_name, code, assertion) => {
    expect(await run(code, [assertion])).toMatchObject({ score: 0, error: null });
  });

  test("the tests are nowhere in the solution's process, nor behind what it is given", async () => {
    const code = `
import gc, os, sys
def texts():
    yield from (*sys.orig_argv, *os.environ.values(), sys.stdin.read(), *os.listdir("/tmp"))
    for holder in gc.get_objects():
        yield from (item for item in gc.get_referents(holder) if isinstance(item, str))
def f(function, generator):
    reached = [hasattr(function, "__globals__"), hasattr(generator, "gi_frame")]
    return reached + [any("canary" in text and "4711" in text for text in texts() if "texts" not in text)]`;
    const assertion = "assert f(lambda: 0, (n for n in [])) == [False] * 3, 'canary 4711'";
    expect(await run(code, [assertion])).toMatchObject({ score: 1 });
  });

  test("neither the solution nor a test reaches the host's files, settings or network", async () => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, "canary"), "secret", { mode: 0o644 });
    const onConnection = vi.fn((socket) => socket.destroy());
    const server = createServer(onConnection).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const code = `
import os, socket
def reached():
    attempts = [
        lambda: open("${folder}/canary").read(),
        lambda: open("${folder}/written", "w"),
        lambda: open("/written", "w"),
        lambda: socket.create_connection(("127.0.0.1", ${server.address().port})),
        lambda: os.environ["VITEST"],
    ]
    for index, attempt in enumerate(attempts):
        try: attempt(); yield index
        except (OSError, KeyError): pass`;
    const assertion = "assert list(reached()) == []";

    expect(await run(code, [assertion, code, assertion])).toMatchObject({
      feedback: null,
      score: 1,
    });
    expect(onConnection).not.toHaveBeenCalled();
    expect(existsSync(join(folder, "written"))).toBe(false);
  });

  test.each([
    ["x = bytearray(200 * 2**20)", /MemoryError/],
    ["x = []\nwhile True: x.append([0] * 1000)", /MemoryError/],
    ["import os; os.fork()", /PermissionError/],
    ["import os; os.memfd_create('x')", /PermissionError/],
    ["open('/tmp/x', 'w').write('x' * 20 * 2**20)", /No space left|Read-only/],
  ])("%j meets a limit", async (code, feedback) => {
    const judged = await run(code, [EQUALS], { memory_mb: 128 });
    expect(judged).toMatchObject({ score: 0, feedback: expect.stringMatching(feedback) });
  });

  test.each(["while True: print('x')", "time.sleep(1000)"])("%j times out", async (body) => {
    const judged = await run(`import time\ndef f(x):\n  ${body}`, [EQUALS], {
      timeout_seconds: 0.3,
    });
    expect(judged).toMatchObject({
      score: 0,
      feedback: "Test 1 of 1 timed out: the limit is 0.3 s.",
    });
  });

  test("a test that never ends is not the solution's fault", async () => {
    const judged = await run("", ["while True: pass"], { timeout_seconds: 0.3 });
    expect(judged).toMatchObject({ score: null, error: expect.stringMatching(/is broken/) });
  });

  test("an abort ends the run", async () => {
    const signal = AbortSignal.timeout(200);
    const running = run("while True: pass", [EQUALS], { timeout_seconds: 120 }, signal);
    await expect(running).rejects.toThrow(/timeout/);
  });

  test.each([
    ["solution", "bubblewrap", "SIGTERM", null],
    ["judge", "bubblewrap", "SIGTERM", null],
    ["solution", "python", "SIGKILL", 1],
    ["judge", "python", "SIGKILL", 1],
  ])("right code whose %s's %s gets %s scores %s", async (role, part, name, score) => {
    const code = `import threading
def f(x):
    timer = threading.Timer(1, int); timer.start(); timer.join()
    return 42`;
    const running = run(code, [EQUALS]);
    const sandboxes = await vi.waitFor(runningSandboxes, { timeout: 20_000, interval: 10 });
    process.kill(sandboxes[role][part], name);
    expect(await running).toMatchObject({ score });
  });
});
