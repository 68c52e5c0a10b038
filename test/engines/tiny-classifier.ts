// A classifier whose logits can be worked out by hand: the sum of the token ids, and that of the
// second text's alone, both over 100. Padding counts unless it is masked.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { encodeModel } from "../../engines/onnx/graph/encode.ts";
import { ElementType, Graph } from "../../engines/onnx/graph/graph.ts";

export const IDS = { "[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "[PAD]": 3, a: 10, b: 20, c: 40, aσ: 80 };
export const MAX_TOKENS = 10;

interface Options {
  file?: string;
  labels?: number;
  output?: string;
  config?: object;
  tokenizerConfig?: object;
}

function graphOf({ labels = 2, output = "logits" }: Options): Uint8Array {
  const graph = new Graph();
  const [ids, mask, types] = ["input_ids", "attention_mask", "token_type_ids"].map((name) =>
    graph.op("Cast", [graph.input(name, ElementType.int64)], { to: ElementType.float32 }),
  );
  const all = graph.op("Mul", [ids, mask]);
  const sums = [all, graph.op("Mul", [all, types])]
    .slice(0, labels)
    .map((values) => graph.op("ReduceSum", [values, graph.integers([1])]));
  const inputs = [graph.op("Concat", sums, { axis: 1 }), graph.float(100)];
  graph.nodes.push({ operator: "Div", inputs, outputs: [output], attributes: {} });
  return encodeModel(graph, [output], 0);
}

const TOKENIZER = {
  added_tokens: [],
  normalizer: { type: "BertNormalizer", lowercase: true, handle_chinese_chars: true },
  pre_tokenizer: { type: "BertPreTokenizer" },
  post_processor: { type: "BertProcessing", cls: ["[CLS]", 1], sep: ["[SEP]", 2] },
  decoder: null,
  model: { type: "WordPiece", unk_token: "[UNK]", continuing_subword_prefix: "##", vocab: IDS },
};

export function tinyClassifierFiles(options: Options = {}): Map<string, Uint8Array> {
  const config = { id2label: { 0: "all", 1: "second" }, pad_token_id: 3, ...options.config };
  const tokenizerConfig = { model_max_length: MAX_TOKENS, ...options.tokenizerConfig };
  const json = (value: object) => new TextEncoder().encode(JSON.stringify(value));
  return new Map([
    [options.file ?? "model.onnx", graphOf(options)],
    ["config.json", json(config)],
    ["tokenizer.json", json(TOKENIZER)],
    ["tokenizer_config.json", json(tokenizerConfig)],
  ]);
}

export async function writeTinyClassifier(folder: string, options: Options = {}): Promise<string> {
  for (const [name, bytes] of tinyClassifierFiles(options)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), bytes);
  }
  return folder;
}
