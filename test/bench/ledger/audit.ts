import type { Dated, DeliveredBatch, DeliveredSequence, Ledger } from "./ledger.ts";

/** What only the platform knows. */
export interface Statement {
  /** Rollouts that it gave up in a rewind. Their tasks must still be trained on. */
  abandoned: Set<string>;
  /** By version. Used only for a version whose reply died with its learner. */
  stepsDone: Map<number, number>;
  /** Why it left a rollout out of every batch. Shown with the loss, which still counts. */
  excuses?: Map<string, string>;
}

/** Each is a list of sentences, empty when all is well. */
export type Violations = Record<
  "lost" | "doubled" | "stale" | "altered" | "from_abandoned_weights",
  string[]
>;

type Read = Dated<DeliveredBatch>;

function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

function rolloutsOf(batch: Read): Map<string, DeliveredSequence[]> {
  return groupBy(batch.sequences, ({ rolloutId }) => rolloutId);
}

/** The first read of every batch, also of those that a rewind replaced. */
function distinctBatches({ reads }: Ledger): Read[] {
  return [...groupBy(reads, ({ id }) => id).values()].flatMap((same) => same.slice(0, 1));
}

/** The rollouts behind the final weights: those of the last batch read for each step. */
export function trainedRollouts({ reads }: Ledger): string[] {
  const lastByStep = new Map(reads.map((read) => [read.step, read]));
  return [...lastByStep.values()].flatMap((batch) => [...rolloutsOf(batch).keys()]);
}

function trainedByTask(ledger: Ledger): Map<string | undefined, string[]> {
  return groupBy(new Set(trainedRollouts(ledger)), (id) => ledger.rollouts.get(id)?.task);
}

function* findLost(ledger: Ledger, { abandoned, excuses }: Statement): Generator<string> {
  const trained = new Set(trainedRollouts(ledger));
  const versions = [...ledger.versions.values()];
  const mayAbandon =
    ledger.resamples.length > 0 || versions.some(({ abandonedAt }) => abandonedAt !== undefined);
  const accountedTasks = new Set(trainedByTask(ledger).keys());
  for (const [id, { task }] of ledger.rollouts) {
    if (trained.has(id) || (mayAbandon && abandoned.has(id))) continue;
    accountedTasks.add(task);
    yield `${id} was accepted and is in no batch (${excuses?.get(id) ?? "no cause given"})`;
  }
  for (const task of ledger.terms.tasks) {
    if (!accountedTasks.has(task)) yield `the task ${task} is in no batch`;
  }
}

function* findDoubled(ledger: Ledger): Generator<string> {
  const firstSteps = new Map<string, number>();
  for (const batch of distinctBatches(ledger)) {
    for (const [id, sequences] of rolloutsOf(batch)) {
      const firstStep = firstSteps.get(id);
      if (firstStep === undefined) firstSteps.set(id, batch.step);
      else yield `${id} is in batches of steps ${firstStep} and ${batch.step}`;
      const distinct = new Set(sequences.map(({ trajectoryId }) => trajectoryId));
      if (distinct.size < sequences.length) yield `${id} is twice in step ${batch.step}`;
    }
  }
  for (const [task, ids] of trainedByTask(ledger)) {
    if (task !== undefined && ids.length > 1) yield `the task ${task} trained as ${ids.join(", ")}`;
  }
}

function* findStale(ledger: Ledger, statement: Statement): Generator<string> {
  const { maxStaleness } = ledger.terms;
  if (maxStaleness === null) return;
  const stepsDoneOf = (version: number): number =>
    ledger.versions.get(version)?.stepsDone ?? statement.stepsDone.get(version) ?? -Infinity;
  for (const batch of distinctBatches(ledger)) {
    for (const [id, sequences] of rolloutsOf(batch)) {
      const labelled = sequences.flatMap(({ versions }) => versions.map(stepsDoneOf));
      const real = sequences.flatMap(({ fingerprint }) => ledger.contents.get(fingerprint) ?? []);
      const oldest = Math.min(...labelled, ...real);
      if (batch.step - oldest > maxStaleness) {
        yield `${id} trains at step ${batch.step} on weights of step ${oldest}`;
      }
    }
  }
}

function* findAltered(ledger: Ledger): Generator<string> {
  const lastByStep = new Map<number, Read>();
  for (const read of ledger.reads) {
    const last = lastByStep.get(read.step) ?? read;
    lastByStep.set(read.step, read);
    const wasResampled = ledger.resamples.some(
      ({ step, at }) => step <= read.step && last.at < at && at < read.at,
    );
    const isSame = last.id === read.id && last.digest === read.digest;
    if (!isSame && !wasResampled) yield `the batch of step ${read.step} changed between two reads`;
  }
  for (const batch of distinctBatches(ledger)) {
    for (const [id, sequences] of rolloutsOf(batch)) {
      if (!ledger.rollouts.has(id)) yield `${id} was delivered and never accepted`;
      if (sequences.length !== ledger.terms.trajectoriesPerRollout) {
        yield `${id} was delivered with ${sequences.length} sequences`;
      }
      if (sequences.some(({ fingerprint }) => !ledger.contents.has(fingerprint))) {
        yield `${id} holds a sequence that nobody produced`;
      }
    }
  }
}

/** A replay serves sealed batches again as they are. Nothing else may hold an abandoned version. */
function* findFromAbandonedWeights(ledger: Ledger): Generator<string> {
  for (const batch of distinctBatches(ledger)) {
    const resamples = ledger.resamples.filter(
      ({ step, at }) => step <= batch.step && at < batch.at,
    );
    for (const [id, sequences] of rolloutsOf(batch)) {
      const acceptedAt = ledger.rollouts.get(id)?.at ?? batch.at;
      const chosenAfter = Math.max(acceptedAt, ...resamples.map(({ at }) => at));
      for (const version of new Set(sequences.flatMap(({ versions }) => versions))) {
        const abandonedAt = ledger.versions.get(version)?.abandonedAt ?? Infinity;
        if (abandonedAt <= chosenAfter) yield `${id} came from version ${version} after its rewind`;
      }
    }
  }
}

/** For a run that has ended. */
export function audit(ledger: Ledger, statement: Statement): Violations {
  return {
    lost: [...findLost(ledger, statement)],
    doubled: [...findDoubled(ledger)],
    stale: [...findStale(ledger, statement)],
    altered: [...findAltered(ledger)],
    from_abandoned_weights: [...findFromAbandonedWeights(ledger)],
  };
}
