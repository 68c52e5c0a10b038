import { LIMITS } from "../../schemas/limits.ts";
import { Problem } from "../../schemas/problem.ts";
import type { Effect, Plan, SampleRequest, Trajectory } from "../recipes/effects.ts";
import type { Group } from "../recipes/recipe.ts";
import { allEnded } from "./job.ts";
import { type Journal, JournalMismatch } from "./journal.ts";

/** Carries out the effects that are not in the journal. */
export interface Performer {
  sample(request: SampleRequest, path: string): Promise<Trajectory[]>;
  reward(trajectories: Trajectory[]): Promise<Trajectory[]>;
}

export interface Interpreted {
  /** All that were sampled, as they last were, in the order of the plan and not of finishing. */
  trajectories: Trajectory[];
  groups: Group[];
}

/** What tells one state of a trajectory from another. */
function stateOf({ id, sampled_tokens }: Trajectory): string {
  return `${id}:${sampled_tokens}`;
}

function countNew(request: SampleRequest): number {
  return "from" in request ? (request.forks ?? 0) : request.n;
}

const byPath = new Intl.Collator("en", { numeric: true }).compare;

class Interpreter {
  readonly #journal: Journal;
  readonly #performer: Performer;
  readonly #latest = new Map<string, { firstPath: string; trajectory: Trajectory }>();
  #requested = 0;

  constructor(journal: Journal, performer: Performer) {
    this.#journal = journal;
    this.#performer = performer;
  }

  get trajectories(): Trajectory[] {
    const entries = [...this.#latest.values()].sort((a, b) => byPath(a.firstPath, b.firstPath));
    return entries.map(({ trajectory }) => trajectory);
  }

  async run<Result>(plan: Plan<Result>, prefix: string): Promise<Result> {
    let step = plan.next();
    for (let index = 0; !step.done; index++) {
      step = plan.next(await this.#answer(step.value, `${prefix}${index}`));
    }
    return step.value;
  }

  async #answer(effect: Effect, path: string): Promise<unknown> {
    if (effect.kind === "all") {
      return allEnded(effect.plans.map((plan, index) => this.run(plan, `${path}/${index}/`)));
    }
    const result = await (effect.kind === "sample"
      ? this.#sample(effect.request, path)
      : this.#reward(effect.trajectories, path));
    for (const trajectory of result) {
      const firstPath = this.#latest.get(trajectory.id)?.firstPath ?? path;
      this.#latest.set(trajectory.id, { firstPath, trajectory });
    }
    return result;
  }

  #sample(request: SampleRequest, path: string): Promise<Trajectory[]> {
    this.#requested += countNew(request);
    if (this.#requested > LIMITS.trajectoriesPerRollout) {
      const detail = `The recipe asked for over ${LIMITS.trajectoriesPerRollout} trajectories. Lower n.`;
      throw new Problem(400, "too_many_trajectories", detail);
    }
    const summary = "from" in request ? { ...request, from: stateOf(request.from) } : request;
    return this.#journal.replayOr(path, summary, () => this.#performer.sample(request, path));
  }

  #reward(trajectories: Trajectory[], path: string): Promise<Trajectory[]> {
    const summary = { reward: trajectories.map(stateOf) };
    return this.#journal.replayOr(path, summary, () => this.#performer.reward(trajectories));
  }
}

/** Runs a plan to its end, replaying what the journal has. A mismatch starts it afresh. */
export async function interpret(
  startPlan: () => Plan<Group[]>,
  journal: Journal,
  performer: Performer,
): Promise<Interpreted> {
  const runOnce = async (): Promise<Interpreted> => {
    const interpreter = new Interpreter(journal, performer);
    const groups = await interpreter.run(startPlan(), "");
    return { groups, trajectories: interpreter.trajectories };
  };
  try {
    return await runOnce();
  } catch (error) {
    if (!(error instanceof JournalMismatch)) throw error;
    journal.clear();
    return runOnce();
  }
}
