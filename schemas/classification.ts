// What the functions and a sequence classifier say to each other.

export interface ClassifierSource {
  /** A hub id or a folder. */
  model: string;
  /** The graph's path inside it, if not one of the usual ones. */
  file?: string | undefined;
}

/** One text, or the two that a cross-encoder compares. */
export type ClassifierInput = [text: string] | [first: string, second: string];

export interface Classification {
  /** One for each label; none for an input that has no tokens. */
  logits: number[];
  /** With the special tokens, before and after truncation. */
  tokens: number;
  keptTokens: number;
}

export interface ClassifierHead {
  labels: string[];
  /** What makes probabilities of the logits. A regression model has none. */
  activation: "softmax" | "sigmoid" | null;
}

export interface Classifier extends ClassifierHead {
  classify(inputs: ClassifierInput[], signal: AbortSignal): Promise<Classification[]>;
}
