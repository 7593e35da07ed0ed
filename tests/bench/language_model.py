"""Fine-tunes distilgpt2 with LoRA on the lines of a text file, and checks the result in PyTorch.

PYTHONPATH=python python tests/bench/language_model.py TEXT_FILE

Every fifth line is held out. A line's text is what follows its last tab, if it has one.
"""

import argparse
import math
import tempfile
from pathlib import Path
from typing import Any

import noisefloor
import peft
import torch
import transformers
from safetensors.torch import load_file

NAME = "distilbert/distilgpt2"
LENGTH = 32


def with_adapters() -> Any:
    config = peft.LoraConfig(task_type="CAUSAL_LM", r=8, lora_alpha=16, fan_in_fan_out=True)
    return peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(NAME), config)


def perplexity(model: Any, texts: list[dict[str, list[int]]]) -> float:
    """e to the power of the texts' mean loss, each text by itself and with no padding."""
    with torch.no_grad():
        rows = [torch.tensor([text["input_ids"]]) for text in texts]
        return math.exp(
            sum(model(input_ids=ids, labels=ids).loss.item() for ids in rows) / len(rows)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--epochs", type=float, default=1)
    args = parser.parse_args()
    lines = dict.fromkeys(
        line.split("\t")[-1] for line in args.file.read_text("utf-8").splitlines()
    )
    rows = transformers.AutoTokenizer.from_pretrained(NAME)(list(lines))["input_ids"]
    texts = [{"input_ids": row[:LENGTH]} for row in rows if len(row) > 1]
    train, test = [text for i, text in enumerate(texts) if i % 5], texts[::5]
    model = with_adapters().eval()
    print(f"{len(train)} texts; perplexity of {len(test)} others: {perplexity(model, test):.1f}")
    with tempfile.TemporaryDirectory() as folder:
        run = noisefloor.train(
            model,
            train,
            test,
            out=f"{folder}/out",
            workspace=f"{folder}/runs",
            max_length=LENGTH,
            target_epsilon=8,
            optimizer="adam",
            learning_rate=0.005,
            batch_size=128,
            epochs=args.epochs,
        )
        again = with_adapters().eval()
        again.load_state_dict(load_file(f"{folder}/out/model.safetensors"))
    print(f"ε = {run.epsilon}, certified: {run.certified}, {run['train_seconds']:.0f} s")
    print(f"Noisefloor: {run['test_perplexity']:.1f}; loaded back: {perplexity(again, test):.1f}")


if __name__ == "__main__":
    main()
