"""Scores texts with transformers: model-peer.py MODEL INPUTS.json prints JSON."""

import json
import sys

import torch
import transformers


def main(model_id: str, inputs_path: str) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_id)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        model_id
    ).eval()
    with open(inputs_path, encoding="utf-8") as file:
        inputs = json.load(file)
    rows = []
    for texts in inputs:
        # A batch of one, so nothing is padded and an empty second text still makes a pair.
        batch = [[text] for text in texts]
        encoded = tokenizer(*batch, truncation=True, return_tensors="pt")
        with torch.no_grad():
            logits = model(**encoded).logits[0]
        probabilities = logits.sigmoid() if len(logits) == 1 else logits.softmax(-1)
        whole = tokenizer(*batch, verbose=False)["input_ids"][0]
        rows.append(
            {
                "logit": logits[-1].item(),
                "probability": probabilities[-1].item(),
                "truncatedTokens": len(whole) - encoded["input_ids"].shape[1],
            }
        )
    print(json.dumps({"version": transformers.__version__, "rows": rows}))


if __name__ == "__main__":
    main(*sys.argv[1:])
