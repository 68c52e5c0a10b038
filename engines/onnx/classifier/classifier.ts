import type { Classifier } from "../../../schemas/classification.ts";
import { requireOnnx } from "../runtime.ts";
import { EngineThread } from "../threads/engine-thread.ts";
import { locateFiles } from "./files.ts";
import type { ClassifierService } from "./worker.ts";

const WORKER = new URL("./worker.ts", import.meta.url);

export interface OpenClassifier extends Classifier {
  close(): Promise<void>;
}

/** Loads an exported classifier in a thread of its own, and tries it once. */
export async function openClassifier(folder: string, file?: string): Promise<OpenClassifier> {
  await requireOnnx();
  const files = await locateFiles(folder, file);
  const start = (): EngineThread<ClassifierService> =>
    new EngineThread("classifier", WORKER, files);
  let thread = start();
  let isClosed = false;

  return {
    ...(await thread.call("head", undefined)),
    classify(inputs, signal) {
      if (!thread.isAlive && !isClosed) thread = start();
      return thread.call("classify", inputs, signal);
    },
    close() {
      isClosed = true;
      return thread.close();
    },
  };
}
