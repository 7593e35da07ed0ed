"""Checks the real pretrained models against transformers, timm and peft. It downloads them.

pretrained_models.py BUILD_FOLDER [MODEL...]
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import transformers
from peft import PeftModel
from torch import Tensor

TEXT_MODELS = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert/distilbert-base-uncased",
    "google-bert/bert-base-cased",
)
IMAGE_MODELS = ("timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k")
CLASSES = 3
WORDS = (  # noqa: SIM905
    "the Cat sat naïve Café ÅNGSTRÖM İstanbul straße ΟΔΟΣ Ελλάδα привет 你好世界 日本語のテキスト "
    "한국어 مرحبا हिन्दी ไทย 😀 👩‍👩‍👧 ❤️ 🇩🇪 don't U.S.A. $5.99 a^b (x) «y» — … ½ ﬁ ｆｕｌｌ "
    "e\u0301 zero\u200bwidth soft\xadhyphen \ufffd \x07 [SEP] [sep] [PAD] a[MASK]b ##ing "
    "unaffable electroencephalographically"
).split() + ["\t", "\n", "\xa0", "\u3000", "x" * 100, "x" * 101]


def some_text(chance: random.Random, most: int) -> str:
    words = chance.choices(WORDS, k=chance.randint(1, most))
    return "".join(word + chance.choice(("", " ", " ", " ")) for word in words)


def token_faults(build: Path, name: str) -> tuple[int, int]:
    """How many texts get other ids than transformers gives, and of how many."""
    chance = random.Random(1)
    jobs: list[list[Any]] = [[512, some_text(chance, 2000)] for _ in range(50)]
    for _ in range(5000):
        texts = [some_text(chance, 30) for _ in range(chance.randint(1, 2))]
        jobs.append([chance.randint(5, 100), *texts])
    lines = "".join(json.dumps(job) + "\n" for job in jobs)
    ours = subprocess.check_output([build / "tests/word_pieces", name], input=lines, text=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    faults = 0
    for (room, *texts), line in zip(jobs, ours.splitlines(), strict=True):
        theirs = tokenizer(*texts, truncation=True, max_length=room, return_token_type_ids=True)
        pairs = zip(theirs["input_ids"], theirs["token_type_ids"], strict=True)
        ids = [token + kind * tokenizer.vocab_size for token, kind in pairs]
        faults += json.loads(line) != ids + [-1] * (room - len(ids))
    return faults, len(jobs)


def write_texts(folder: Path) -> tuple[dict[str, Any], list[list[str]]]:
    chance = random.Random(2)
    pairs = [[f"a {some_text(chance, 12)} b" for _ in range(2)] for _ in range(48)]
    with (folder / "data.jsonl").open("w") as file:
        for i, (first, second) in enumerate(pairs):
            print(json.dumps({"a": first, "b": second, "label": f"c{i % CLASSES}"}), file=file)
    schema = [{"name": "a", "kind": "text"}, {"name": "b", "kind": "text"}]
    return {"train": "data.jsonl", "schema": schema, "max_length": 48}, pairs


def write_pictures(folder: Path) -> tuple[dict[str, Any], Tensor]:
    pixels = np.random.default_rng(2).integers(256, size=(48, 3, 32, 32), dtype=np.uint8)
    np.savez(folder / "data.npz", x=pixels, y=np.arange(48) % CLASSES)
    scaled = torch.nn.functional.interpolate(
        torch.from_numpy(pixels) / 255, 96, mode="bilinear", antialias=True
    )
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return {"train": "data.npz"}, (scaled - mean) / deviation


def their_outputs(name: str, export: Path, inputs: Any, with_adapter: bool) -> Tensor:
    """From the merged weights, or from the hub's own with the adapter on top."""
    if name in IMAGE_MODELS:
        source = f"hf-hub:{name}" if with_adapter else f"local-dir:{export}"
        model = timm.create_model(source, pretrained=True, num_classes=CLASSES)
    else:
        kind = transformers.AutoModelForSequenceClassification
        model = kind.from_pretrained(name if with_adapter else export, num_labels=CLASSES)
    if with_adapter:
        model = PeftModel.from_pretrained(model, export / "adapter")
    if name in IMAGE_MODELS:
        return model.eval()(inputs)
    tokenizer = transformers.AutoTokenizer.from_pretrained(export)
    first, second = map(list, zip(*inputs, strict=True))
    batch = tokenizer(first, second, truncation=True, max_length=48, padding=True)
    return model.eval()(**batch.convert_to_tensors("pt")).logits


def output_gaps(build: Path, name: str, train: str) -> str:
    """The greatest difference in a log-probability, after a few steps have moved what trains."""
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        data, inputs = (write_pictures if name in IMAGE_MODELS else write_texts)(folder)
        model: dict[str, Any] = {"pretrained": name, "train": train}
        if train == "lora" and name not in IMAGE_MODELS:
            model["lora_targets"] = "query,key,value,output,feed_forward"
        training = {"batch_size": 16, "steps": 4, "seed": 1}
        privacy = {"noise_multiplier": 0.01}
        source = data | {"public": "all"}
        experiment = {"data": source, "model": model, "training": training, "privacy": privacy}
        (folder / "e.json").write_text(json.dumps(experiment))
        for command in (
            ["train", "e.json", "--out", "export", "--workspace", "runs"],
            ["predict", "export", data["train"], "--out", "ours.csv"],
        ):
            words = [build / "bin/noisefloor-cli", *command]
            subprocess.run(words, cwd=folder, check=True, capture_output=True)
        rows = list(csv.reader((folder / "ours.csv").read_text().splitlines()))[1:]
        ours = torch.tensor([[float(cell) for cell in row[-CLASSES:]] for row in rows]).log()
        gaps = []
        for with_adapter in (False, True) if train == "lora" else (False,):
            theirs = their_outputs(name, folder / "export", inputs, with_adapter).log_softmax(1)
            gap = (ours - theirs).abs().max()
            gaps.append(f"{'adapter' if with_adapter else 'merged'} {gap:.1e}")
        return f"{', '.join(gaps)}; records differ by {ours.std(0).max():.1e}"


def main(build: str, *names: str) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    for name in names or TEXT_MODELS + IMAGE_MODELS:
        print(name)
        if name not in IMAGE_MODELS:
            print("  texts with other ids: {} of {}".format(*token_faults(Path(build), name)))
        for train in "lora", "all":
            print(f"  {train}: {output_gaps(Path(build).resolve(), name, train)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
