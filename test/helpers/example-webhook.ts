// Runs one of the example webhooks, and checks it against a server.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Client } from "../../clients/typescript/client.ts";

const secretOf = (word: string) => `whsec_${btoa(word.padEnd(24, "."))}`;

/** Its score for a right reply: when signed, signed twice in a rotation, and signed wrongly. */
export async function tryExample(client: Client, command: string[], env: Record<string, string>) {
  const secret = secretOf("own");
  const child = spawn(command[0], command.slice(1), {
    env: { ...process.env, ...env, PORT: "0", WEBHOOK_SECRET: secret },
    stdio: ["ignore", "pipe", "ignore"],
  });
  try {
    const { value: url } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    if (!url) throw new Error(`${command.join(" ")} did not start.`);
    await client.rewards.put("example", { kind: "webhook", url, secret, max_attempts: 1 });
    // Any reply holds the empty answer.
    const request = {
      policy: "remote",
      task: { prompt: "é 😀", answer: "" },
      rewards: ["example"],
    };
    const score = async () => (await client.rollouts.complete(request)).trajectories[0].scores[0];

    const signed = await score();
    await client.rewards.rotateSecret("example", { secret: secretOf("next") });
    const rotating = await score();
    await client.rewards.rotateSecret("example", { secret: secretOf("last"), overlap_seconds: 0 });
    return { signed, rotating, wrong: await score() };
  } finally {
    child.kill();
  }
}
