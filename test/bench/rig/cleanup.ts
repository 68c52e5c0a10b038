export type Defer = (cleanUp: () => unknown) => void;

/** Runs what `use` defers when it ends, last first. */
export async function withCleanup<T>(use: (defer: Defer) => Promise<T>): Promise<T> {
  const deferred: (() => unknown)[] = [];
  try {
    return await use((cleanUp) => deferred.unshift(cleanUp));
  } finally {
    for (const cleanUp of deferred) await cleanUp();
  }
}
