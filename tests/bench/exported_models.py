"""Checks that an export's load_model.py gives, in PyTorch, what `predict` gives.

pip install torch safetensors numpy
python tests/bench/exported_models.py build/release/bin/noisefloor-cli
"""

import argparse
import json
import runpy
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

OTHER_LAYERS = [
    {"type": "embedding", "num_embeddings": 259, "embedding_dim": 6, "padding_idx": 0},
    {"type": "self_attention", "num_heads": 2, "is_causal": True},
    {"type": "gru", "hidden_size": 3, "bidirectional": True, "num_layers": 2},
    {"type": "rms_norm"},
    {"type": "transpose"},
    {"type": "conv1d", "out_channels": 4, "kernel_size": 2, "padding": "same", "frozen": True},
    {"type": "instance_norm", "affine": True},
    {"type": "leaky_relu", "negative_slope": 0.2},
    {"type": "avg_pool1d", "kernel_size": 2},
    {"type": "transpose"},
    {"type": "last_step"},
    {"type": "dropout"},
    {"type": "linear", "out_features": 2},
]


def difference(cli: str, data: Path, model: dict[str, Any], x: torch.Tensor) -> float:
    folder = data.parent
    source: dict[str, Any] = {"train": data.name, "max_length": 20, "public": "all"}
    training = {"steps": 2, "batch_size": 8}
    (folder / "e.json").write_text(
        json.dumps({"data": source, "model": model, "training": training})
    )
    for command in ("train", "e.json", "--out", "out"), ("predict", "out", data, "--out", "p.csv"):
        subprocess.run(
            [cli, *command, "--workspace", "."], cwd=folder, check=True, capture_output=True
        )
    predicted = np.loadtxt(folder / "p.csv", delimiter=",", skiprows=1, usecols=(-2, -1))
    loaded = runpy.run_path(str(folder / "out" / "load_model.py"))["load"](folder / "out")
    return float(np.abs(loaded(x).softmax(1).detach().numpy() - predicted).max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path)
    cli = str(parser.parse_args().cli.resolve())
    chance = np.random.default_rng(0)
    pixels = chance.integers(0, 256, (40, 3, 22, 25), dtype=np.uint8)
    texts = ["".join(chance.choice(list("abcdef"), 5 + i % 13)) for i in range(200)]
    tokens = [[1, *(b + 3 for b in text.encode()), 2] + [0] * (18 - len(text)) for text in texts]
    images = ("linear", "mlp", "cnn", "scatter-linear", "scatter-whitened", "resnet18", "lstm")
    with tempfile.TemporaryDirectory() as name:
        pictures, words = Path(name) / "pictures.npz", Path(name) / "words.csv"
        np.savez(pictures, x=pixels, y=np.arange(40) % 2)
        words.write_text("text,label\n" + "".join(f"{t},{i % 2}\n" for i, t in enumerate(texts)))
        cases: list[tuple[Path, dict[str, Any], torch.Tensor]] = [
            *((pictures, {"preset": p}, torch.tensor(pixels) / 255) for p in images),
            *((words, {"preset": p}, torch.tensor(tokens)) for p in ("mlp", "lstm", "transformer")),
            (words, {"layers": OTHER_LAYERS}, torch.tensor(tokens)),
        ]
        differences = [difference(cli, *case) for case in cases]
    for (data, model, _), value in zip(cases, differences, strict=True):
        print(f"{model.get('preset', 'other layers')} on {data.stem}: {value:.1e}")
    return 0 if max(differences) < 1e-4 else 1


if __name__ == "__main__":
    raise SystemExit(main())
