// The points at which the server and the learner are killed.
import { type Random, shuffled } from "../../../schemas/random.ts";
import { sleep } from "../../../schemas/time.ts";
import { type CallKind, isCall } from "../rig/calls.ts";
import { below, distinctSteps, oneOf } from "../rig/choices.ts";
import type { RoutedCall } from "../rig/gateway.ts";
import type { Cluster, Instance, Learner } from "../rig/processes.ts";

export const CHECKPOINT_EVERY = 10;
const STEP_CALLS: CallKind[] = ["batches", "data", "files", "versions", "checkpoints", "ack"];
/** About as long as a call takes, and as a step does. */
const [CALL_MS, STEP_MS] = [15, 300];

type Victim = "server" | "learner" | "both";

/** `during` a call is a few milliseconds after it was sent; the others are the gateway's. */
type Point =
  | { victim: Victim; when: "any time" | "starting" }
  | { victim: Victim; when: "during" | "reading" | "answered"; call: CallKind };

export type Kill = Point & {
  step: number;
  /** From 0 to 1: how late within its span. */
  lateness: number;
  serverIndex: number;
  batches: "replay" | "resample";
};

export function pointsOf(victim: "server" | "learner"): Point[] {
  return [
    ...STEP_CALLS.map((call) => ({ victim, when: "during" as const, call })),
    ...STEP_CALLS.map((call) => ({ victim, when: "answered" as const, call })),
    { victim, when: "reading", call: "data" },
    { victim, when: "any time" },
    { victim, when: "starting" },
  ];
}

export const JOINT_POINTS: Point[] = [
  { victim: "both", when: "any time" },
  { victim: "both", when: "answered", call: "versions" },
  { victim: "server", when: "answered", call: "rewind" },
  { victim: "learner", when: "answered", call: "rewind" },
];

export function nameOf(point: Point): string {
  return [point.victim, point.when, "call" in point ? point.call : []].flat().join(" ");
}

/** Gives each point a step of its own from `first` to `last`. */
export function schedule(points: Point[], first: number, last: number, random: Random): Kill[] {
  const free = new Set(shuffled(distinctSteps(last - first + 1, first, last, random), random));
  const needsCheckpoint = (point: Point): boolean =>
    "call" in point && point.call === "checkpoints";
  const ordered = [...points.filter(needsCheckpoint), ...points.filter((p) => !needsCheckpoint(p))];
  return ordered.map((point) => {
    const fits = (step: number) => !needsCheckpoint(point) || (step + 1) % CHECKPOINT_EVERY === 0;
    const step = [...free].find(fits);
    if (step === undefined) throw new Error(`No step is left for "${nameOf(point)}".`);
    free.delete(step);
    const batches = oneOf(["replay", "resample"] as const, random);
    return { ...point, step, lateness: random(), serverIndex: below(2, random), batches };
  });
}

async function killServer(server: Instance, whileStarting?: number): Promise<void> {
  await server.kill();
  if (whileStarting !== undefined) {
    const starting = server.start().catch(() => {});
    await sleep(whileStarting * server.secondsToStart * 1000);
    await server.kill();
    await starting;
  }
  await server.start();
}

/** Resolves when the victim has been killed and started again. */
export async function carryOut(kill: Kill, cluster: Cluster, learner: Learner): Promise<void> {
  const { instances, gateway } = cluster;
  const { victim, lateness, batches } = kill;
  const strike = async (call?: RoutedCall): Promise<void> => {
    const chosen = instances[kill.serverIndex % instances.length] as Instance;
    const server = instances.find(({ url }) => url === call?.target) ?? chosen;
    await Promise.all([
      victim !== "learner" && killServer(server, kill.when === "starting" ? lateness : undefined),
      victim !== "server" && learner.killAndRestart(batches),
    ]);
  };

  if (!("call" in kill)) {
    await sleep(lateness * STEP_MS);
    await strike();
    if (kill.when === "starting" && victim === "learner") {
      // It is then loading its checkpoint.
      await gateway.trap("reading", isDownload, () => learner.killAndRestart(batches));
    }
  } else if (kill.when === "during") {
    const call = await gateway.trap("held", isCall(kill.call), (held) => held);
    await sleep(lateness * CALL_MS);
    await strike(call);
  } else {
    const struck = gateway.trap(kill.when, isCall(kill.call), strike);
    if (kill.call === "rewind") await learner.killAndRestart(batches);
    await struck;
  }
}

function isDownload({ method, path }: { method: string; path: string }): boolean {
  return method === "GET" && path.startsWith("/v1/files/");
}
