import { z } from "zod";
import { plainText } from "../common.ts";

export const ModelReward = z.strictObject({
  kind: z.literal("model"),
  model: plainText(1024).describe("A Hugging Face hub id, or a folder on the server."),
  file: z
    .string()
    .max(256)
    .regex(
      /^(?:\w[\w.-]*\/)*\w[\w.-]*\.onnx$/,
      "give a path inside the model, such as onnx/model_quantized.onnx",
    )
    .optional()
    .describe("By default model.onnx, or else onnx/model.onnx."),
  input: z
    .enum(["reply", "pair"])
    .default("reply")
    .describe("pair gives the model the prompt and the reply, as a cross-encoder takes them."),
  label: plainText(256).optional().describe("Needed if the model has more than one."),
  output: z.enum(["probability", "logit"]).default("probability"),
});
export type ModelReward = z.infer<typeof ModelReward>;
