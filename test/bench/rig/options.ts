export interface BenchOptions {
  seed: number;
  /** The form that CI runs. */
  short?: boolean;
  /** The one part to run. */
  only?: string;
}
