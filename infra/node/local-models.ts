import type { Sampler, WeightsFolder } from "../../engines/engine.ts";
import { inspectModel, inspectWeights } from "../../engines/models/inspect.ts";
import { readTextFiles } from "../../engines/models/text-files.ts";
import { type OpenClassifier, openClassifier } from "../../engines/onnx/classifier/classifier.ts";
import { classifierSelection } from "../../engines/onnx/classifier/files.ts";
import { onnxUnavailableReason } from "../../engines/onnx/runtime.ts";
import { openSampler } from "../../engines/onnx/sampler.ts";
import { type ChatFormat, createChatFormat } from "../../functions/policies/chat-format.ts";
import type { LocalModels, WeightsSource } from "../../functions/policies/local-models.ts";
import { allowedFolder, modelFolderOf } from "./model-folder.ts";
import type { Settings } from "./settings.ts";
import { WeightsCache } from "./weights-cache.ts";

/** Keeps what `load` gives for each key, but not a failure. */
class Loaded<T> extends Map<string, Promise<T>> {
  once(key: string, load: () => Promise<T>): Promise<T> {
    let loading = this.get(key);
    if (!loading) {
      loading = load();
      this.set(key, loading);
      loading.catch(() => this.delete(key));
    }
    return loading;
  }
}

/** Runs models on ONNX Runtime. A model stays loaded from its first use on. */
export function onnxModels(settings: Settings): LocalModels & { close(): Promise<void> } {
  const folders = new Loaded<string>();
  const formats = new Loaded<ChatFormat>();
  const samplers = new Loaded<Sampler>();
  const classifiers = new Loaded<OpenClassifier>();
  const cache = new WeightsCache();
  let unavailableReason: Promise<string | null> | undefined;

  const folderOf = (model: string): Promise<string> =>
    folders.once(model, () => modelFolderOf(model, settings));

  const loadFormat = async (folder: string): Promise<ChatFormat> => {
    await inspectModel(folder);
    return createChatFormat(await readTextFiles(folder));
  };

  async function withWeights<T>(
    { format, uri, projectId, listFiles }: WeightsSource,
    use: (weights: WeightsFolder) => Promise<T>,
  ): Promise<T> {
    if (!listFiles) return use({ format, folder: await allowedFolder(uri, settings) });
    return cache.with(`${projectId} ${uri}`, listFiles, (folder) => use({ format, folder }));
  }

  return {
    unavailableReason() {
      unavailableReason ??= onnxUnavailableReason();
      return unavailableReason;
    },

    async inspect(model) {
      await loadFormat(await folderOf(model));
    },

    async inspectWeights(model, source) {
      const folder = await folderOf(model);
      await withWeights(source, (weights) => inspectWeights(folder, weights));
    },

    chatFormat: (model) => formats.once(model, () => folderOf(model).then(loadFormat)),

    async sample(model, source, request, signal) {
      const folder = await folderOf(model);
      const sampler = await samplers.once(folder, () => openSampler(folder));
      if (!source) return sampler.sample(request, null, signal);
      return withWeights(source, (weights) => sampler.sample(request, weights, signal));
    },

    classifier: ({ model, file }) =>
      classifiers.once(JSON.stringify([model, file]), async () =>
        openClassifier(await modelFolderOf(model, settings, classifierSelection(file)), file),
      ),

    async close() {
      const threads = [...samplers.values(), ...classifiers.values()];
      await Promise.allSettled(threads.map(async (thread) => (await thread).close()));
      await cache.close();
    },
  };
}
