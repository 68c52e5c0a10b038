"""The transformers and PEFT side of the parity benchmark.

Usage: parity.py COMMAND INPUT.json OUTPUT.json, where COMMAND names a function below.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

Json = dict[str, Any]


def randomise(model: torch.nn.Module) -> None:
    """Biases and LoRA's B start at zero and norms at one, which would hide mistakes."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.add_(0.1 * torch.randn_like(parameter))


def create(job: Json) -> Json:
    """Saves a random sharded model, and a random adapter on some of its projections."""
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**job["config"]))
    randomise(model)
    model.to(getattr(torch, job["dtype"]))
    model.save_pretrained(job["model"], max_shard_size="40KB")
    adapted = get_peft_model(model, LoraConfig(**job["lora"]))
    randomise(adapted)
    adapted.save_pretrained(job["adapter"])
    return {}


def load(job: Json) -> Any:
    model = AutoModelForCausalLM.from_pretrained(job["model"], dtype=torch.float32)
    if job["adapter"]:
        return PeftModel.from_pretrained(model, job["adapter"], is_trainable=True)
    return model


def target_logprobs(model: Any, sequence: Json) -> torch.Tensor:
    tokens = torch.tensor(sequence["tokens"])
    targets = torch.tensor(sequence["targets"])
    logits = model(tokens[None]).logits[0, targets - 1] / sequence["temperature"]
    return logits.log_softmax(-1).gather(-1, tokens[targets, None])[:, 0]


def score(job: Json) -> Json:
    """Log-probabilities, after `steps` AdamW steps that raise their sum."""
    model = load(job)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    options = job["step"]
    optimizer = torch.optim.AdamW(
        trained, lr=options["learningRate"], weight_decay=options["weightDecay"]
    )
    for _ in range(job["steps"]):
        for sequence in job["sequences"]:
            (-target_logprobs(model, sequence).sum()).backward()
        torch.nn.utils.clip_grad_norm_(trained, options["maxGradNorm"])
        optimizer.step()
        optimizer.zero_grad()
    with torch.no_grad():
        scores = [target_logprobs(model, sequence) for sequence in job["sequences"]]
    return {"logprobs": torch.cat(scores).tolist()}


def encode(job: Json) -> Json:
    tokenizer = AutoTokenizer.from_pretrained(job["model"])
    encoded = tokenizer.apply_chat_template(
        job["chats"], add_generation_prompt=True, return_dict=True
    )
    return {"prompts": encoded["input_ids"]}


def main() -> None:
    command, source, destination = sys.argv[1:]
    run = {"create": create, "score": score, "encode": encode}[command]
    jobs = json.loads(Path(source).read_text(encoding="utf-8"))
    Path(destination).write_text(json.dumps([run(job) for job in jobs]))


if __name__ == "__main__":
    main()
