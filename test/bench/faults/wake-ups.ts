// Makes an instance's wake-ups unreliable for a while, when its process gets a signal.
import type { Signals } from "../../../functions/signals.ts";

export const WAKE_UP_FAULTS = { dropped: "SIGUSR2", doubled: "SIGHUP" } as const;
export type WakeUpFault = keyof typeof WAKE_UP_FAULTS;

export const WAKE_UP_FAULT_MS = 2000;
const LATEST_ECHO_MS = 100;

/** The line that an instance prints for each wake-up that it tampers with. */
export function lineOf(fault: WakeUpFault): string {
  return `wake-up ${fault}`;
}

/** Returns the function that takes over an instance's wake-ups. */
export function listenForWakeUpFaults(): (signals: Signals) => void {
  let current = { fault: "dropped" as WakeUpFault, until: 0 };
  for (const fault of Object.keys(WAKE_UP_FAULTS) as WakeUpFault[]) {
    process.on(WAKE_UP_FAULTS[fault], () => {
      current = { fault, until: performance.now() + WAKE_UP_FAULT_MS };
    });
  }
  return (signals) => {
    const notify = signals.notify.bind(signals);
    signals.notify = (topic) => {
      if (performance.now() > current.until) return notify(topic);
      console.log(lineOf(current.fault));
      if (current.fault === "dropped") return;
      notify(topic);
      setTimeout(notify, Math.random() * LATEST_ECHO_MS, topic);
    };
  };
}
