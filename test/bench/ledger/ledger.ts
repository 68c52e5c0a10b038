// What was promised to and by one run, written down from outside the platform. It shares no logic
// with the platform, and the audit takes the platform's word for as little as it can.

export interface Terms {
  /** Exactly as many as the run's batches hold, so each must be trained on exactly once. */
  tasks: string[];
  trajectoriesPerRollout: number;
  maxStaleness: number | null;
}

export interface DeliveredSequence {
  rolloutId: string;
  trajectoryId: string;
  /** Of its content, as given to `produced`. */
  fingerprint: string;
  /** The policy versions that the platform says sampled it. */
  versions: number[];
}

export interface DeliveredBatch {
  id: string;
  step: number;
  /** Of its bytes. */
  digest: string;
  sequences: DeliveredSequence[];
}

/** `at` is a place in the order of entries. */
export type Dated<T> = T & { at: number };

export class Ledger {
  readonly terms: Terms;
  readonly rollouts = new Map<string, Dated<{ task: string }>>();
  /** By fingerprint: the steps that the sampling weights had really seen, where that is known. */
  readonly contents = new Map<string, number | null>();
  readonly versions = new Map<number, { stepsDone: number; abandonedAt?: number }>();
  readonly resamples: Dated<{ step: number }>[] = [];
  readonly reads: Dated<DeliveredBatch>[] = [];
  #clock = 0;

  constructor(terms: Terms) {
    this.terms = terms;
    this.published(0, 0);
  }

  accepted(rolloutId: string, task: string): void {
    if (!this.rollouts.has(rolloutId)) this.rollouts.set(rolloutId, { task, at: this.#clock++ });
  }

  produced(fingerprint: string, stepsDone: number | null = null): void {
    this.contents.set(fingerprint, stepsDone);
  }

  published(version: number, stepsDone: number): void {
    if (!this.versions.has(version)) this.versions.set(version, { stepsDone });
  }

  rewound(step: number, batches: "replay" | "resample"): void {
    const at = this.#clock++;
    for (const version of this.versions.values()) {
      if (version.stepsDone > step) version.abandonedAt ??= at;
    }
    if (batches === "resample") this.resamples.push({ step, at });
  }

  delivered(batch: DeliveredBatch): void {
    this.reads.push({ ...batch, at: this.#clock++ });
  }
}
