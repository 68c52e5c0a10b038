// Downloads go through the hub's GET routes only, which read-only mirrors also serve. The
// library's own downloadFileToCacheDir posts, and two processes would share its partial file.

import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { downloadFile, HubApiError, listFiles, modelInfo } from "@huggingface/hub";
import { ModelError } from "../../schemas/generation.ts";
import { exists } from "./files.ts";
import { HubCache, type HubFile } from "./hub-cache.ts";
import type { Selection } from "./selection.ts";

const LISTING_TIMEOUT_MS = 15_000;
const HASH = /^[0-9a-f]+$/;

interface Hub {
  hubUrl: string;
  accessToken: string | undefined;
}

function isSwitchedOn(variable: string): boolean {
  return /^(1|on|yes|true)$/i.test(process.env[variable] ?? "");
}

async function readToken(): Promise<string | undefined> {
  if (process.env.HF_TOKEN) return process.env.HF_TOKEN;
  const caches = process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache");
  const path = join(process.env.HF_HOME ?? join(caches, "huggingface"), "token");
  if (!(await exists(path))) return undefined;
  return (await readFile(path, "utf8")).trim() || undefined;
}

async function listMain(
  hub: Hub,
  model: string,
  recursive: boolean,
): Promise<{ commit: string; files: Map<string, HubFile> }> {
  const signal = AbortSignal.timeout(LISTING_TIMEOUT_MS);
  const timedFetch: typeof fetch = (url, init) => fetch(url, { ...init, signal });
  const access = { ...hub, fetch: timedFetch };
  const { sha: commit } = await modelInfo({
    ...access,
    name: model,
    revision: "main",
    additionalFields: ["sha"],
  });
  if (!HASH.test(commit)) throw new Error("the hub named no commit");
  const files = new Map<string, HubFile>();
  const entries = listFiles({ ...access, repo: model, revision: commit, recursive });
  for await (const entry of entries) {
    const hash = entry.lfs?.oid ?? entry.oid ?? "";
    if (entry.type !== "file" || !HASH.test(hash)) continue;
    files.set(entry.path, { name: entry.path, hash, bytes: entry.size });
  }
  return { commit, files };
}

async function downloadModel(
  hub: Hub,
  model: string,
  cache: HubCache,
  selection: Selection,
): Promise<string> {
  const { commit, files } = await listMain(hub, model, selection.hasSubfolders);
  const folder = cache.snapshot(commit);

  async function download({ name, hash, bytes }: HubFile): Promise<Blob> {
    // Given this, the library skips a probe that needs headers which some mirrors leave out.
    const path = name.split("/").map(encodeURIComponent).join("/");
    const url = `${hub.hubUrl}/${model}/resolve/${commit}/${path}`;
    const downloadInfo = { url, etag: hash, size: bytes };
    return (await downloadFile({ ...hub, repo: model, path: name, downloadInfo })) as Blob;
  }
  async function add(name: string): Promise<void> {
    const file = files.get(name);
    if (file) await cache.add(commit, file, () => download(file));
  }

  await selection.fetch({ model, folder, has: (name) => files.has(name), add });
  await cache.setMain(commit);
  return folder;
}

function explain(error: unknown, hub: Hub, model: string): ModelError {
  if (error instanceof HubApiError && [401, 403, 404].includes(error.statusCode)) {
    return new ModelError(
      `${hub.hubUrl} answered ${error.statusCode} for the model ${model}. Check the id, and set ` +
        `HF_TOKEN if the model is private or gated. For a local folder, write ./${model}.`,
    );
  }
  const root = (error as Error).cause ?? error;
  const cause = root instanceof Error ? root.message : String(root);
  return new ModelError(
    `${model} could not be downloaded from ${hub.hubUrl} (${cause}). Check the connection, ` +
      "HF_ENDPOINT and the free disk space and try again, or name a local model folder.",
  );
}

export async function resolveHubModel(model: string, selection: Selection): Promise<string> {
  const cache = new HubCache(model);
  if (isSwitchedOn("HF_HUB_OFFLINE")) {
    const cached = await cache.completeSnapshot(selection.isComplete);
    if (cached) return cached;
    throw new ModelError(
      `${model} is not in the Hugging Face cache, and HF_HUB_OFFLINE is set. ` +
        "Unset it to download the model, or name a local model folder.",
    );
  }
  const hubUrl = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const hub = { hubUrl, accessToken: await readToken() };
  try {
    return await downloadModel(hub, model, cache, selection);
  } catch (error) {
    if (error instanceof ModelError) throw error;
    const cached = await cache.completeSnapshot(selection.isComplete);
    if (cached) return cached;
    throw explain(error, hub, model);
  }
}
