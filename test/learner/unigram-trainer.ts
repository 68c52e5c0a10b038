import type { ForwardResult, ForwardSequence, Trainer } from "../../engines/engine.ts";

/** A model that is one logit per token, whatever came before: its gradients can be done by hand. */
export class UnigramTrainer implements Pick<Trainer, "forward" | "backward"> {
  private readonly logits: number[];
  gradient: number[];
  readonly forwards: ForwardSequence[][] = [];

  constructor(logits: number[]) {
    this.logits = logits;
    this.gradient = logits.map(() => 0);
  }

  private logprobsAt(temperature: number): number[] {
    const scaled = this.logits.map((logit) => logit / temperature);
    const logTotal = Math.log(scaled.reduce((total, logit) => total + Math.exp(logit), 0));
    return scaled.map((logit) => logit - logTotal);
  }

  async forward(sequences: ForwardSequence[]): Promise<ForwardResult[]> {
    this.forwards.push(sequences);
    return sequences.map(({ tokens, targets, temperature }) => {
      const logprobs = this.logprobsAt(temperature);
      const entropy = -logprobs.reduce((total, value) => total + Math.exp(value) * value, 0);
      return {
        logprobs: Float32Array.from(targets, (at) => logprobs[tokens[at] as number] as number),
        entropy: Float32Array.from(targets, () => entropy),
      };
    });
  }

  async backward(derivatives: Float32Array[]): Promise<void> {
    this.forwards.at(-1)?.forEach(({ tokens, targets, temperature }, index) => {
      const probabilities = this.logprobsAt(temperature).map(Math.exp);
      derivatives[index]?.forEach((derivative, target) => {
        const sampled = tokens[targets[target] as number];
        this.gradient = this.gradient.map((sum, token) => {
          const slope = Number(token === sampled) - (probabilities[token] as number);
          return sum + (derivative * slope) / temperature;
        });
      });
    });
  }
}
