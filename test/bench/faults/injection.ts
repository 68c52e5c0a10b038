// The kinds of fault, and their schedule.
import { type Random, seededRandom, shuffled } from "../../../schemas/random.ts";
import { sleep } from "../../../schemas/time.ts";
import type { Services } from "../../helpers/services.ts";
import type { Service } from "../../helpers/services-process.ts";
import { atTheirSteps, type CallKind, isCall } from "../rig/calls.ts";
import { distinctSteps, oneOf } from "../rig/choices.ts";
import type { Call } from "../rig/gateway.ts";
import type { Cluster, Instance, Learner } from "../rig/processes.ts";
import { WAKE_UP_FAULT_MS, WAKE_UP_FAULTS, type WakeUpFault } from "./wake-ups.ts";

export const LEASE_SECONDS = 2;
/** A fault comes within this of a step's start, when the rollouts that it let in are under way. */
const ONSET_MS = 200;
const LONGEST_OUTAGE_MS = 1500;
const MAX_STARTS = 30;

export interface Targets extends Cluster {
  services: Services;
  run: string;
  learner: Learner;
  fedLearner: Learner;
  /** Whether a call is `learner`'s. */
  isLearnersCall(call: Call): boolean;
}

/** Faults on one `victim` take turns; all others overlap. `inflict` resolves when it is repaired. */
interface Strike {
  victim: unknown;
  inflict(): Promise<void>;
}

type FaultKind = (targets: Targets, random: Random) => Strike;

/** An instance exits if it finds a store down, and is started again, as a supervisor would. */
async function revive(instance: Instance): Promise<void> {
  for (let starts = 1; ; starts++) {
    try {
      return await instance.start();
    } catch (error) {
      if (starts === MAX_STARTS) throw error;
    }
  }
}

function onInstance(harm: (instance: Instance, random: Random) => Promise<void>): FaultKind {
  return ({ instances }, random) => {
    const victim = oneOf(instances, random);
    return { victim, inflict: () => sleep(random() * ONSET_MS).then(() => harm(victim, random)) };
  };
}

function outage(store: "postgres" | "minio", end: (service: Service) => Promise<void>): FaultKind {
  return ({ services }, random) => {
    const victim = services[store].service;
    const inflict = async (): Promise<void> => {
      await sleep(random() * ONSET_MS);
      await end(victim);
      await sleep(random() * LONGEST_OUTAGE_MS);
      await victim.start();
    };
    return { victim, inflict };
  };
}

function wakeUps(fault: WakeUpFault): FaultKind {
  return ({ instances }) => ({
    victim: "wake-ups",
    inflict() {
      for (const instance of instances) if (instance.isUp) instance.signal(WAKE_UP_FAULTS[fault]);
      return sleep(WAKE_UP_FAULT_MS);
    },
  });
}

function atLearnersCall(
  moment: "reading" | "answered",
  calls: CallKind[],
  kills: boolean,
): FaultKind {
  return ({ gateway, learner, isLearnersCall }, random) => {
    const isChosen = isCall(oneOf(calls, random));
    const batches = oneOf(["replay", "resample"] as const, random);
    const matches = (call: Call): boolean => isLearnersCall(call) && isChosen(call);
    const harm = () => (kills ? learner.killAndRestart(batches) : undefined);
    return { victim: learner, inflict: () => gateway.trap(moment, matches, harm) };
  };
}

/** With how many of each there are in twenty. */
const KINDS = {
  instance_killed: [4, onInstance((instance) => instance.kill().then(() => revive(instance)))],
  instance_drained: [1, onInstance((instance) => instance.stop().then(() => revive(instance)))],
  instance_frozen: [
    3,
    onInstance(async (instance, random) => {
      instance.freeze();
      await sleep(LEASE_SECONDS * (1.5 + random() / 2) * 1000);
      instance.thaw();
    }),
  ],
  postgres_restarted: [1, outage("postgres", (service) => service.stop())],
  postgres_killed: [1, outage("postgres", (service) => service.kill())],
  s3_killed: [2, outage("minio", (service) => service.kill())],
  wake_ups_dropped: [1, wakeUps("dropped")],
  wake_ups_doubled: [1, wakeUps("doubled")],
  learner_killed_mid_read: [2, atLearnersCall("reading", ["data"], true)],
  learner_killed_after_write: [1, atLearnersCall("answered", ["versions", "ack"], true)],
  learners_answer_lost: [1, atLearnersCall("answered", ["versions", "ack"], false)],
  fed_learner_killed: [
    1,
    ({ fedLearner }) => ({
      victim: fedLearner,
      inflict: () => fedLearner.killAndRestart("replay"),
    }),
  ],
  requests_answer_lost: [
    1,
    ({ gateway }) => ({
      victim: "requests",
      inflict: () =>
        gateway.trap(
          "answered",
          ({ path }) => path === "/v1/rollouts",
          () => {},
        ),
    }),
  ],
} satisfies Record<string, [number, FaultKind]>;

export interface Fault {
  kind: keyof typeof KINDS;
  step: number;
  seed: number;
}

/** `rounds` times twenty faults, each at a step of its own. */
export function planFaults(rounds: number, steps: number, random: Random): Fault[] {
  const round = Object.entries(KINDS).flatMap(([kind, [count]]) => Array(count).fill(kind));
  const kinds = shuffled<Fault["kind"]>(Array(rounds).fill(round).flat(), random);
  // The last steps are left out, as nothing is being sampled for them any more.
  return distinctSteps(kinds.length, 1, steps - 5, random).map((step, index) => ({
    kind: kinds[index] as Fault["kind"],
    step,
    seed: Math.floor(random() * 2 ** 32),
  }));
}

/** Resolves when every fault has been inflicted and repaired. */
export function inflictFaults(faults: Fault[], targets: Targets): Promise<unknown> {
  const repairs = new Map<unknown, Promise<void>>();
  return new Promise((resolve, reject) => {
    const begin = async ({ kind, step, seed }: Fault): Promise<void> => {
      const { victim, inflict } = KINDS[kind][1](targets, seededRandom(seed));
      await repairs.get(victim);
      console.error(`step ${step}: ${kind}`);
      repairs.set(victim, inflict().catch(reject));
    };
    atTheirSteps(targets.gateway, targets.run, faults, begin)
      .then(() => Promise.all(repairs.values()))
      .then(resolve, reject);
  });
}
