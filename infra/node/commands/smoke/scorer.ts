// A lenient scorer for short answers: good enough to give a signal, not to publish accuracy with.
import type { Scorer } from "../reward-webhook.ts";

// A comma belongs to a number only between groups of three digits, and a hyphen after a digit or
// letter is not a sign.
const NUMBER = /(?:(?<!\w)-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?/g;

/** Compared as text, so that neither leading zeros nor the digits of long numbers are lost. */
function canonical(number: string): string {
  const plain = number.replaceAll(",", "");
  return plain.includes(".") ? plain.replace(/\.?0*$/, "") : plain;
}

function wordsOf(text: string): string {
  const words = text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+|[^\s\p{P}]/gu) ?? [text.trim()];
  return ` ${words.join(" ")} `;
}

/** A number must be the reply's last number. Any other answer must occur in it as whole words. */
export function isCorrect(reply: string, answer: string): boolean {
  if (answer.match(NUMBER)?.[0] !== answer) return wordsOf(reply).includes(wordsOf(answer));
  const lastNumber = reply.match(NUMBER)?.at(-1);
  return lastNumber !== undefined && canonical(lastNumber) === canonical(answer);
}

export const scoreAnswers: Scorer = ({ task: { answer }, trajectories }) =>
  trajectories.map(({ id, text }) => {
    if (answer === null) return { id, score: null, error: "The task has no answer." };
    if (isCorrect(text, answer)) return { id, score: 1 };
    return { id, score: 0, feedback: `Expected ${answer}.` };
  });
