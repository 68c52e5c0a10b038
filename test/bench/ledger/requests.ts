// Rollouts that are requested one by one, outside any run. A 202 is the promise.
import { type Client, Problem } from "../../../clients/typescript/client.ts";
import type { RolloutRequest } from "../../../clients/typescript/rollouts.ts";
import { isFinal } from "../../../schemas/rollout.ts";
import { sleep } from "../../../schemas/time.ts";
import type { Violations } from "./audit.ts";

const FINAL_WAIT_SECONDS = 60;

export class Requests {
  readonly #client: Client;
  readonly #request: Omit<RolloutRequest, "task">;
  /** Rollout ids by task id. */
  readonly #promised = new Map<string, string>();
  readonly #scored: { taskId: string; rolloutId: string }[] = [];

  constructor(client: Client, request: Omit<RolloutRequest, "task">) {
    this.#client = client;
    this.#request = request;
  }

  get count(): number {
    return this.#promised.size;
  }

  /** Requests a rollout of the next prompt every `intervalMs`, until `work` has ended. */
  async sendDuring(
    work: Promise<unknown>,
    intervalMs: number,
    promptAt: (index: number) => string,
  ) {
    const ended = new AbortController();
    work.catch(() => {}).then(() => ended.abort());
    for (let index = 0; !ended.signal.aborted; index++) {
      const task = { prompt: promptAt(index), metadata: { request: String(index) } };
      const { id } = await this.#client.rollouts.create({ ...this.#request, task });
      this.#promised.set(task.metadata.request, id);
      await sleep(intervalMs, ended.signal);
    }
  }

  /** For the reward webhook. Returns whether the task is one of these requests. */
  noteScored(rolloutId: string, { metadata }: { metadata: Record<string, unknown> }): boolean {
    if (typeof metadata.request !== "string") return false;
    this.#scored.push({ taskId: metadata.request, rolloutId });
    return true;
  }

  async audit(): Promise<Pick<Violations, "lost" | "doubled">> {
    const lost: string[] = [];
    for (const id of this.#promised.values()) {
      const shortfall = await this.#shortfallOf(id);
      if (shortfall) lost.push(`${id} was accepted and ${shortfall}`);
    }
    const doubled = this.#scored
      .filter(({ taskId, rolloutId }) => this.#promised.get(taskId) !== rolloutId)
      .map(({ taskId, rolloutId }) => `request ${taskId} also ran as ${rolloutId}`);
    return { lost, doubled };
  }

  async #shortfallOf(id: string): Promise<string | undefined> {
    try {
      const { status, error, trajectories } = await this.#client.rollouts.get(
        id,
        FINAL_WAIT_SECONDS,
      );
      if (!isFinal(status)) return `is still ${status}`;
      if (status !== "succeeded") return `is ${status}: ${error}`;
      const scored = trajectories.filter(({ reward }) => reward !== null).length;
      return scored === this.#request.n ? undefined : `has ${scored} scored trajectories`;
    } catch (error) {
      if (error instanceof Problem && error.status === 404) return "is unknown";
      throw error;
    }
  }
}
