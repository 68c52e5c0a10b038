// The arithmetic of docs/capacity.md.
import { rounded } from "../rig/findings.ts";
import type { Measurement } from "./workload.ts";

const GPUS = 1000;
const TOKENS_PER_GPU_SECOND = 2000;
const SECONDS_PER_DAY = 86_400;

export function capacityFrom({ per_rollout, sampled_tokens_per_rollout }: Measurement): object {
  const rate = (GPUS * TOKENS_PER_GPU_SECOND) / sampled_tokens_per_rollout;
  const perSecond = (cost: string, unit = 1): number =>
    rounded((rate * (per_rollout[cost] ?? Number.NaN)) / unit, 2);
  return {
    rollouts_per_second: rounded(rate, 2),
    function_cores: perSecond("function_cpu_ms", 1000),
    postgres_cores: perSecond("postgres_cpu_ms", 1000),
    statements_per_second: perSecond("statements"),
    wal_mb_per_second: perSecond("wal_bytes", 1e6),
    database_gb_per_day: perSecond("database_bytes", 1e9 / SECONDS_PER_DAY),
    s3_writes_per_second: perSecond("s3_writes"),
    s3_reads_per_second: perSecond("s3_reads"),
    s3_tb_per_day: perSecond("s3_bytes_written", 1e12 / SECONDS_PER_DAY),
  };
}
