import { expect, test } from "vitest";
import { audit } from "./audit.ts";
import { Ledger } from "./ledger.ts";

/** One rollout of one trajectory a step, for the tasks a, b and c, at most one step old. */
function history() {
  const ledger = new Ledger({ tasks: ["a", "b", "c"], trajectoriesPerRollout: 1, maxStaleness: 1 });
  const statement = { abandoned: new Set<string>(), stepsDone: new Map<number, number>() };
  const sample = (id: string, stepsDone: number) => {
    ledger.produced(id, stepsDone);
    ledger.accepted(id, id.charAt(0));
  };
  const deliver = (step: number, ids: string[], { version = step, digest = "" } = {}) => {
    const sequences = ids.map((id) => ({
      rolloutId: id,
      trajectoryId: id,
      fingerprint: id,
      versions: [version],
    }));
    ledger.delivered({ id: `${step} ${ids}`, step, digest, sequences });
  };
  const train = (step: number, id: string, version = step) => {
    sample(id, step);
    deliver(step, [id], { version });
    ledger.published(ledger.versions.size, step + 1);
  };
  const broken = () =>
    Object.entries(audit(ledger, statement)).flatMap(([kind, found]) => (found[0] ? kind : []));
  train(0, "a1");
  train(1, "b1");
  return { ledger, statement, sample, deliver, train, broken };
}

type History = ReturnType<typeof history>;

function resampleFromStep1({ ledger, statement }: History) {
  ledger.rewound(1, "resample");
  statement.abandoned.add("b1");
}

const CASES: [string, string[], (history: History) => void][] = [
  ["an unbroken run", [], ({ train }) => train(2, "c1")],
  [
    "a replay of the same batch",
    [],
    ({ ledger, deliver, train }) => {
      ledger.rewound(1, "replay");
      deliver(1, ["b1"]);
      ledger.published(3, 2);
      train(2, "c1", 3);
    },
  ],
  [
    "a task that is sampled afresh after a rewind",
    [],
    (history) => {
      resampleFromStep1(history);
      history.train(1, "b2");
      history.train(2, "c1", 3);
    },
  ],
  ["a task that never trains", ["lost"], () => {}],
  ["a scored rollout in no batch", ["lost"], ({ sample }) => sample("c1", 2)],
  [
    "a rollout called abandoned, with no rewind",
    ["lost"],
    ({ sample, statement, train }) => {
      sample("c1", 2);
      statement.abandoned.add("c1");
      train(2, "c2");
    },
  ],
  [
    "an abandoned rollout whose task is skipped",
    ["lost"],
    (history) => {
      resampleFromStep1(history);
      history.train(1, "c1");
    },
  ],
  [
    "a rollout in two batches",
    ["doubled"],
    ({ sample, deliver }) => {
      sample("c1", 2);
      deliver(2, ["c1", "b1"]);
    },
  ],
  [
    "a task that trains as two rollouts",
    ["doubled"],
    ({ train }) => {
      train(2, "c1");
      train(3, "c2");
    },
  ],
  ["a version that is too old", ["stale"], ({ train }) => train(2, "c1", 0)],
  ["a version that nobody published", ["stale"], ({ train }) => train(2, "c1", 99)],
  [
    "old weights under a fresh label",
    ["stale"],
    ({ sample, deliver }) => {
      sample("c1", 0);
      deliver(2, ["c1"]);
    },
  ],
  [
    "a batch that changes between two reads",
    ["altered"],
    ({ train, deliver }) => {
      train(2, "c1");
      deliver(2, ["c1"], { digest: "other bytes" });
    },
  ],
  [
    "a sequence that nobody produced",
    ["altered"],
    ({ ledger, deliver }) => {
      ledger.accepted("c1", "c");
      deliver(2, ["c1"]);
    },
  ],
  [
    "a sample from a version after its rewind",
    ["from_abandoned_weights"],
    ({ ledger, train }) => {
      ledger.rewound(1, "replay");
      train(2, "c1", 2);
    },
  ],
];

test.each(CASES)("the audit of %s finds %j", (_, kinds, play) => {
  const played = history();
  play(played);
  expect(played.broken()).toEqual(kinds);
});
