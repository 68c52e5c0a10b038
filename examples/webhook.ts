// A complete reward webhook. With the secret that the reward was put with:
//   WEBHOOK_SECRET=whsec_… npx tsx examples/webhook.ts
// With ANSWER_LATER=1 it answers 202 and calls back, as a slow grader would.
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { Webhook, WebhookVerificationError } from "standardwebhooks";

interface ScoringRequest {
  task: { answer: string | null; metadata: Record<string, unknown> };
  trajectories: { id: string; text: string }[];
  callback_url: string | null;
}

const { WEBHOOK_SECRET, ANSWER_LATER, PORT = "9000" } = process.env;
if (!WEBHOOK_SECRET) throw new Error("Set WEBHOOK_SECRET to the reward's secret.");
const signatures = new Webhook(WEBHOOK_SECRET);

/** Your own grading goes here. When it cannot tell, give null and an error, never 0. */
function grade({ answer }: ScoringRequest["task"], text: string): object {
  if (answer === null) return { score: null, error: "The task has no answer." };
  if (text.includes(answer)) return { score: 1, metrics: { characters: text.length } };
  return { score: 0, feedback: "The reply does not hold the answer." };
}

function scoresFor({ task, trajectories }: ScoringRequest): object {
  const scores = trajectories.map(({ id, text }) => ({ id, ...grade(task, text) }));
  return { scores, scorer_version: "example-1" };
}

/** Sending the same scores twice is harmless. A 4xx is final. */
async function callBack(url: string, scores: object): Promise<void> {
  for (let attempt = 0; attempt < 10; attempt++) {
    const init = { method: "POST", body: JSON.stringify(scores) };
    const response = await fetch(url, init).catch(() => null);
    if (response?.ok) return;
    if (response && response.status < 500) return console.error(await response.text());
    await new Promise((resolve) => setTimeout(resolve, 1000 * 2 ** attempt));
  }
}

const app = new Hono().post("/score", async (context) => {
  // The signature covers the body as it was sent, so verify it before parsing.
  const body = await context.req.text();
  let request: ScoringRequest;
  try {
    request = (signatures.verify(body, context.req.header()) as { data: ScoringRequest }).data;
  } catch (error) {
    if (!(error instanceof WebhookVerificationError)) throw error;
    return context.text(error.message, 401);
  }
  if (!ANSWER_LATER || request.callback_url === null) return context.json(scoresFor(request));
  // A real grader stores the request before its 202: Rollyard will not send it again by itself.
  void callBack(request.callback_url, scoresFor(request));
  return context.body(null, 202);
});

serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(PORT) }, ({ port }) => {
  console.log(`http://127.0.0.1:${port}/score`);
});
