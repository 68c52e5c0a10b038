import type { Trajectory } from "../../../../schemas/rollout.ts";
import type { Evidence, Sample } from "./evidence.ts";
import type { SmokeTask } from "./tasks.ts";

const MAX_LOGPROB_GAP = 1e-4;
const EXAMPLES_PER_DATASET = 3;

export interface Check {
  passed: boolean;
  /** What must hold, with what was found. */
  claim: string;
}

export interface DatasetFindings {
  name: string;
  tasks: number;
  accuracy: number;
  examples: { question: string; answer: string; reply: string; reward: number | null }[];
}

export interface Findings {
  datasets: DatasetFindings[];
  checks: Check[];
  /** The largest difference between the learner's and the sampler's log-probabilities, by step. */
  logprob_gaps: (number | null)[];
}

/** The replies of a task's first draw. The last batch may be filled up with second draws. */
function repliesTo({ metadata }: SmokeTask, trained: readonly Sample[]): Trajectory[] {
  const draw = trained.find(
    ({ rollout: { task } }) =>
      task?.metadata.dataset === metadata.dataset && task.metadata.row === metadata.row,
  );
  return draw?.rollout.trajectories ?? [];
}

function summarise(name: string, { tasks, trained }: Evidence): DatasetFindings {
  const own = tasks.filter(({ metadata }) => metadata.dataset === name);
  const replies = own.flatMap((task) => repliesTo(task, trained));
  const examples = own.slice(0, EXAMPLES_PER_DATASET).map((task) => {
    const [first] = repliesTo(task, trained);
    const question = task.messages.at(-1)?.content ?? "";
    return {
      question,
      answer: task.answer,
      reply: first?.text ?? "",
      reward: first?.reward ?? null,
    };
  });
  const correct = replies.filter(({ reward }) => reward === 1).length;
  return { name, tasks: own.length, accuracy: correct / Math.max(1, replies.length), examples };
}

function checkAnswered({ tasks, trained }: Evidence): Check {
  const answered = tasks
    .map((task) => repliesTo(task, trained))
    .filter((replies) => replies.length > 0 && replies.every(({ reward }) => reward !== null));
  return {
    passed: answered.length === tasks.length,
    claim: `every task was answered, scored and trained on (${answered.length} of ${tasks.length})`,
  };
}

function checkPublished({ versions, steps }: Evidence): Check {
  const adapters = versions.filter(({ format, abandoned }) => format === "lora" && !abandoned);
  return {
    passed: adapters.length === steps,
    claim: `every step published a LoRA version (${adapters.length} of ${steps})`,
  };
}

function checkVersionsCarried({ trained, afterwards, versions }: Evidence): Check {
  const later = [...trained.filter(({ step }) => step > 0), afterwards];
  const current = later.filter(({ step, tokenVersions }) => {
    const newest = versions.find(({ steps_done, abandoned }) => steps_done === step && !abandoned);
    return tokenVersions.length === 1 && tokenVersions[0] === newest?.version;
  });
  return {
    passed: current.length === later.length,
    claim: `later rollouts' tokens carry the newest version (${current.length} of ${later.length})`,
  };
}

function checkAgreement(gap: number | null): Check {
  const limit = MAX_LOGPROB_GAP.toExponential();
  const found = gap?.toExponential(1) ?? "not reported";
  return {
    passed: gap !== null && gap <= MAX_LOGPROB_GAP,
    claim: `sampler and learner agree within ${limit} on the first step (${found})`,
  };
}

export function examine(evidence: Evidence): Findings {
  const names = new Set(evidence.tasks.map(({ metadata }) => metadata.dataset));
  const gaps = evidence.metrics
    .toSorted((a, b) => a.step - b.step)
    .map(({ learner }) => learner.logprob_gap_max ?? null);
  return {
    datasets: [...names].map((name) => summarise(name, evidence)),
    checks: [
      checkAnswered(evidence),
      checkPublished(evidence),
      checkVersionsCarried(evidence),
      checkAgreement(gaps[0] ?? null),
    ],
    logprob_gaps: gaps,
  };
}
