import { deriveSeed, seededRandom, shuffled } from "../../../../schemas/random.ts";
import type { Scorer } from "../reward-webhook.ts";

export const scoreSorting: Scorer = ({ task, trajectories }) =>
  trajectories.map(({ id, text }) => ({ id, score: Number(text.trim() === task.answer) }));

/** Keeps each call's scores but not whose they are, so that they teach nothing. */
export function shuffleScores(score: Scorer, seed: number): Scorer {
  return (request) => {
    const scores = score(request);
    const replies = request.trajectories.map(({ text }) => text);
    const random = seededRandom(deriveSeed(seed, JSON.stringify(request.task), ...replies));
    const values = shuffled(scores, random);
    return scores.map(({ id }, index) => ({ id, score: values[index]?.score ?? null }));
  };
}
