// Starts Python with no network, none of the host's files but its libraries, and no second process.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import { promisify } from "node:util";
import { seccompFilter } from "./seccomp.ts";

const PYTHONS = ["/usr/bin/python3", "/usr/local/bin/python3"];
const LIBRARIES = ["/usr/lib", "/usr/lib64", "/lib", "/lib64"];
const DEVICES = ["/dev/null", "/dev/zero", "/dev/urandom"];
const NOBODY = 65534;
const TMP_BYTES = 16 * 2 ** 20;
const MAX_STDERR_CHARACTERS = 2000;
const [CHANNEL_FD, SECCOMP_FD, INFO_FD] = [3, 4, 5];

export interface Bubblewrap {
  path: string;
  /** Up to and including the Python to run. */
  arguments: string[];
  filter: Buffer;
}

export interface Confined {
  child: ChildProcess;
  /** Python's descriptor 3. */
  channel: Duplex;
  /** Python's, as the host sees it. Null until it has started. */
  pid: number | null;
  /** What bubblewrap or Python said before the harness took over. */
  stderr: string;
  closed: Promise<void>;
  kill(): void;
}

function findOnPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** Throws with the remedy if a part is missing. */
export async function findBubblewrap(): Promise<Bubblewrap> {
  const filter = process.platform === "linux" ? seccompFilter() : null;
  if (!filter) throw new Error("It needs Linux on x64 or arm64. Run an instance there.");
  const path = findOnPath("bwrap");
  const installed = PYTHONS.find((python) => existsSync(python));
  if (!path || !installed) {
    const missing = path ? PYTHONS.join(" or ") : "bwrap on PATH";
    throw new Error(`There is no ${missing}. Run \`apt-get install bubblewrap python3\`.`);
  }
  const python = realpathSync(installed);
  const readable = new Set([...LIBRARIES, join(dirname(dirname(python)), "lib"), python]);
  // Before version 0.7 a tmpfs has no size, so /tmp is read-only there.
  const canSize = (await promisify(execFile)(path, ["--help"])).stdout.includes("--size");
  const options = [
    ["--unshare-all", "--unshare-user", "--as-pid-1", "--die-with-parent", "--new-session"],
    ["--cap-drop", "ALL", "--uid", NOBODY, "--gid", NOBODY, "--hostname", "sandbox"],
    ...[...readable].map((source) => ["--ro-bind-try", source, source]),
    ...DEVICES.map((device) => ["--dev-bind", device, device]),
    canSize ? ["--size", TMP_BYTES, "--tmpfs", "/tmp"] : ["--dir", "/tmp"],
    ["--remount-ro", "/", "--chdir", "/tmp", "--seccomp", SECCOMP_FD, "--info-fd", INFO_FD],
    [python, "-S", "-B", "-X", "utf8"],
  ];
  return { path, filter, arguments: options.flat().map(String) };
}

/** `channel` joins it to another confined process. */
export function startConfined(
  bubblewrap: Bubblewrap,
  pythonArguments: string[],
  channel: Duplex | "pipe" = "pipe",
): Confined {
  const child = spawn(bubblewrap.path, [...bubblewrap.arguments, ...pythonArguments], {
    cwd: "/",
    // A fixed seed gives sets the same order every time. Each arena would reserve 64 MiB.
    env: { PYTHONHASHSEED: "0", MALLOC_ARENA_MAX: "1" },
    stdio: ["pipe", "pipe", "pipe", channel, "pipe", "pipe"],
    // Root would still own the devices inside, and has no limit on threads.
    ...(process.getuid?.() === 0 && { uid: NOBODY, gid: NOBODY }),
  });
  const streams = (child.stdio ?? []) as unknown as (Duplex | null)[];
  let isDoomed = false;
  const confined: Confined = {
    child,
    channel: streams[CHANNEL_FD] as Duplex,
    pid: null,
    stderr: "",
    closed: new Promise((resolve) => child.once("close", () => resolve())),
    // Killing bubblewrap while it sets up would leave its child behind.
    kill() {
      isDoomed = true;
      if (confined.pid === null || child.exitCode !== null || child.signalCode !== null) return;
      try {
        process.kill(confined.pid, "SIGKILL");
      } catch {
        // It has just ended.
      }
    },
  };
  const note = (text: unknown): void => {
    confined.stderr = `${confined.stderr}${text}`.slice(-MAX_STDERR_CHARACTERS);
  };
  child.on("error", note);
  // A process that ends early resets its pipes. Its missing verdict tells of that.
  for (const stream of streams) stream?.on("error", () => {});
  child.stderr?.on("data", note);
  streams[SECCOMP_FD]?.end(bubblewrap.filter).resume();
  let info = "";
  streams[INFO_FD]?.on("data", (chunk: Buffer) => {
    info += chunk;
    confined.pid = Number(/"child-pid": (\d+)\D/.exec(info)?.[1]) || null;
    if (isDoomed) confined.kill();
  });
  return confined;
}
