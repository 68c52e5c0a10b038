// On Workers a body of this size waits in the blob store, and is read a part at a time everywhere.
import { expect, test } from "vitest";
import { useApi } from "../helpers/api.ts";
import { largeFeed, SEQUENCE_TOKENS } from "../helpers/large-feed.ts";

const api = useApi();

test("every token of a large feed lands in its own trajectory", async () => {
  await api.client.runs.create({ name: "large", rollouts_per_batch: 8 });

  expect(await api.client.runs.feed("large", largeFeed(8))).toEqual({ accepted: 8, duplicates: 0 });

  for (const index of [0, 3, 7]) {
    const { trajectories } = await api.client.runs.rollout("large", `large-${index}`);
    const [{ tokens }] = (await api.client.rollouts.tokens(trajectories[1].id)).sequences;
    const first = (index * 2 + 1) * SEQUENCE_TOKENS;
    expect(tokens).toHaveLength(SEQUENCE_TOKENS);
    expect(tokens.findIndex((token, position) => token !== first + position)).toBe(-1);
  }
});

test("a fault in its last rollout is named, and none of it is kept", async () => {
  await api.client.runs.create({ name: "spoilt", rollouts_per_batch: 1 });
  const feed = largeFeed(8, (tokens) => tokens.fill(-1, -1));

  await expect(api.client.runs.feed("spoilt", feed)).rejects.toThrow(
    "rollouts[7].trajectories[1].tokens[99999]",
  );
  expect((await api.client.runs.get("spoilt")).counts.trajectories).toBe(0);
});
