// Prometheus's text format. Its client library needs Node, and these functions run elsewhere too.

export type Labels = Record<string, string | number>;

export interface Family {
  name: string;
  type: "counter" | "gauge" | "histogram";
  help: string;
  /** `suffix` follows the name. */
  samples: { suffix?: string; labels: Labels; value: number }[];
}

function formatLabels(labels: Labels): string {
  const escaped = (value: string | number): string =>
    String(value).replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${escaped(value)}"`);
  return pairs.length > 0 ? `{${pairs.join(",")}}` : "";
}

export function formatFamilies(families: Family[]): string {
  const lines = families.flatMap(({ name, type, help, samples }) => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${type}`,
    ...samples.map(({ suffix = "", labels, value }) => {
      return `${name}${suffix}${formatLabels(labels)} ${value}`;
    }),
  ]);
  return `${lines.join("\n")}\n`;
}

const BUCKET_SECONDS = [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300, 1800];

interface Series {
  labels: Labels;
  /** How many took at most each of `BUCKET_SECONDS`. */
  buckets: number[];
  count: number;
  sum: number;
}

class Durations {
  readonly #series = new Map<string, Series>();

  observe(labels: Labels, seconds: number): void {
    const key = JSON.stringify(labels);
    const series = this.#series.get(key) ?? { labels, buckets: [], count: 0, sum: 0 };
    this.#series.set(key, series);
    series.buckets = BUCKET_SECONDS.map(
      (bound, index) => (series.buckets[index] ?? 0) + Number(seconds <= bound),
    );
    series.count++;
    series.sum += seconds;
  }

  family(name: string, help: string): Family {
    const samples = [...this.#series.values()].flatMap(({ labels, buckets, count, sum }) => [
      ...[...buckets, count].map((value, index) => ({
        suffix: "_bucket",
        labels: { ...labels, le: BUCKET_SECONDS[index] ?? "+Inf" },
        value,
      })),
      { suffix: "_count", labels, value: count },
      { suffix: "_sum", labels, value: sum },
    ]);
    return { name, type: "histogram", help, samples };
  }
}

/** What one instance has done since it started. */
export class Metrics {
  readonly requests = new Durations();
  readonly attempts = new Durations();

  families(): Family[] {
    return [
      this.requests.family(
        "rollyard_request_seconds",
        "Time until this instance began its reply, waiting included.",
      ),
      this.attempts.family(
        "rollyard_attempt_seconds",
        "This instance's attempts at rollouts, by how they ended.",
      ),
    ];
  }
}
