const MIB = 2 ** 20;

export const LIMITS = {
  jsonBodyBytes: 16 * MIB,
  safetensorsBodyBytes: 64 * MIB,
  datasetBytes: 1024 * MIB,
  fileBytes: 64 * 1024 * MIB,
  webhookReplyBytes: MIB,
  /** Of a dataset or a file. Text seldom compresses by more than 20, and a bomb by 1,000. */
  compressionRatio: 200,
  jsonDepth: 64,
  /** Objects, arrays and strings, keys included, in one JSON text. */
  jsonNodes: 1_000_000,
  trajectoriesPerRollout: 1024,
  tokensPerTrajectory: 262_144,
  trajectoriesPerFeed: 131_072,
  maskChangesPerRollout: 262_144,
  rolloutsPerBatch: 16_384,
  pageSize: 1000,
  waitSeconds: 60,
} as const;

export function formatBytes(bytes: number): string {
  return bytes >= 1024 * MIB ? `${bytes / (1024 * MIB)} GiB` : `${bytes / MIB} MiB`;
}
