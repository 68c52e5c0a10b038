import { WebSocket } from "undici";
import { sleep } from "../../schemas/time.ts";

/** Reads the memory of the Worker's isolate through workerd's inspector. */
export async function inspectIsolate(port: number) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/core:user:rollyard`, {
    headers: { origin: "http://127.0.0.1" },
  });
  await new Promise((onopen, onerror) => Object.assign(socket, { onopen, onerror }));
  const waiting = new Map<number, (result: unknown) => void>();
  socket.addEventListener("message", ({ data }) => {
    const { id, result } = JSON.parse(data);
    waiting.get(id)?.(result);
  });
  const ask = (method: string) =>
    new Promise((resolve) => {
      const id = waiting.size + 1;
      waiting.set(id, resolve);
      socket.send(JSON.stringify({ id, method }));
    });

  /** The heap and its array buffers, without garbage. */
  async function liveMib(): Promise<number> {
    await ask("HeapProfiler.collectGarbage");
    const { usedSize, backingStorageSize } = await ask("Runtime.getHeapUsage");
    return (usedSize + backingStorageSize) / 2 ** 20;
  }

  return {
    close: () => socket.close(),
    /** The most that was seen while `work` ran. */
    async peakMibDuring(work: () => Promise<void>): Promise<number> {
      const ended = new AbortController();
      const working = work().finally(() => ended.abort());
      let peak = 0;
      while (!ended.signal.aborted) {
        // An isolate collects garbage only while it has work, so the last reading may never come.
        peak = Math.max(peak, await Promise.race([liveMib(), working.then(() => 0)]));
        await sleep(500, ended.signal);
      }
      await working;
      return peak;
    },
  };
}
