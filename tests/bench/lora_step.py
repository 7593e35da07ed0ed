"""Times a private LoRA step of MiniLM beside Opacus's with peft, and beside a plain one.

lora_step.py CLI [ROUNDS]. docs/performance.md has the method.
"""

import json
import random
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

from steps import KEEP_PAGES, Figures, run

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH_SIZE = 64
STEPS = 12
LENGTHS = {"all of 64 tokens": (64, 64), "8 to 64 tokens": (8, 64)}


def texts(count: int, lengths: str) -> list[str]:
    """Each word is one token, and two more mark the ends."""
    chance = random.Random(1)
    words = ["the", "cat", "dog", "runs", "sleeps", "red", "green", "house", "river", "and"]
    sizes = [chance.randint(*LENGTHS[lengths]) - 2 for _ in range(count)]
    return [" ".join(chance.choices(words, k=size)) for size in sizes]


def peer(mode: str, lengths: str) -> None:
    # Imported here, since a child's peak of memory starts at its parent's.
    import peft
    import torch
    import transformers
    from opacus import PrivacyEngine

    warnings.simplefilter("ignore")
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    batch = tokenizer(texts(BATCH_SIZE, lengths), padding=True, return_tensors="pt")
    y = torch.arange(BATCH_SIZE) % 2
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        MODEL, hidden_dropout_prob=0, attention_probs_dropout_prob=0
    )
    adapters = peft.LoraConfig(
        task_type="SEQ_CLS", r=8, lora_alpha=16, target_modules=["query", "value"]
    )
    model = peft.get_peft_model(model, adapters).train()
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer, loss = torch.optim.Adam(trained), torch.nn.CrossEntropyLoss()
    if mode == "ghost":
        model, optimizer, loss, _ = PrivacyEngine().make_private(
            module=model,
            optimizer=optimizer,
            criterion=loss,
            data_loader=torch.utils.data.DataLoader(list(zip(y, y, strict=True)), BATCH_SIZE),
            noise_multiplier=1,
            max_grad_norm=1,
            grad_sample_mode="ghost",
        )
    times = []
    for _ in range(2 + STEPS // 2):
        began = time.perf_counter()
        loss(model(**batch).logits, y).backward()
        optimizer.step()
        optimizer.zero_grad()
        times.append(time.perf_counter() - began)
    parameters = sum(parameter.numel() for parameter in trained)
    print(json.dumps({"seconds": statistics.mean(times[2:]), "parameters": parameters}))


def theirs(mode: str, lengths: str) -> Figures:
    result, megabytes = run(sys.executable, __file__, "--peer", mode, lengths, **KEEP_PAGES)
    return Figures(result["seconds"], megabytes, result["parameters"])


def ours(cli: str, is_private: bool, lengths: str) -> Figures:
    """From a long run less a short one, which leaves out starting and loading."""
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        for split, count in ("train", 16 * BATCH_SIZE), ("test", 2):
            rows = [f"{text},{i % 2}\n" for i, text in enumerate(texts(count, lengths))]
            (folder / f"{split}.csv").write_text("text,label\n" + "".join(rows))
        schema = [{"name": "text", "kind": "text"}]
        elapsed = []
        for steps in 2, 2 + STEPS:
            experiment: dict[str, Any] = {
                "data": {
                    "train": "train.csv",
                    "test": "test.csv",
                    "schema": schema,
                    "public": "all",
                },
                "model": {"pretrained": MODEL, "train": "lora"},
                "privacy": {"enabled": is_private, "noise_multiplier": 1},
                "training": {"batch_size": BATCH_SIZE, "steps": steps},
            }
            (folder / "e.json").write_text(json.dumps(experiment))
            flags = ("--json", "--device", "cpu", "--workspace", folder / "runs")
            began = time.perf_counter()
            result, megabytes = run(cli, "train", folder / "e.json", *flags)
            elapsed.append(time.perf_counter() - began)
    return Figures((elapsed[1] - elapsed[0]) / STEPS, megabytes, result["trainable_parameters"])


def main(cli: str, count: str = "3") -> None:
    run(cli, "download", MODEL, "--json")
    print("| texts | Noisefloor | not private | Opacus | PyTorch, not private | × Opacus |")
    print("|---" * 6 + "|")
    for lengths in LENGTHS:
        rounds = [
            [ours(cli, is_private, lengths) for is_private in (True, False)]
            + [theirs(mode, lengths) for mode in ("ghost", "plain")]
            for _ in range(int(count))
        ]
        if len({figures.parameters for figures in rounds[0]}) > 1:
            sys.exit(f"the models differ: {rounds[0]}")
        times = [statistics.median(one[i].seconds for one in rounds) for i in range(4)]
        peaks = [max(one[i].megabytes for one in rounds) for i in range(4)]
        cells = [f"{1e3 * t:,.0f} ms, {mb:,.0f} MB" for t, mb in zip(times, peaks, strict=True)]
        print(f"| {lengths} | {' | '.join(cells)} | {times[2] / times[0]:.2f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--peer":
        peer(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
