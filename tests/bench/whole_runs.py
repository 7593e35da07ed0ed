"""Trains one whole run of each kind on a device, and again on the CPU with the same seed.

whole_runs.py CLI DEVICE

It makes its own data and models, so it needs no network. The exit status is 1 if a run fails, or
if its ε or its held-out loss is not the CPU's.
"""

import json
import math
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

Json = dict[str, Any]
STORED = Path(__file__).resolve().parents[1] / "data" / "stored-v1"
PICTURES = {"builtin": "fashion-mnist-10k"}
SHORT = {"steps": 40}
# Rounding differs between devices, and a whole run lets the difference grow.
TOLERANCE = 0.02

RUNS: dict[str, Json] = {
    "a table": {"data": {"train": "visits.csv", "label": "ill", "person": False}},
    "regression": {"data": {"train": "visits.csv", "label": "weight", "person": False}},
    "persons": {"data": {"train": "visits.csv", "label": "ill", "person": "ward"}},
    "cnn": {"data": PICTURES, "model": {"preset": "cnn"}},
    "cnn in bfloat16": {"data": PICTURES, "training": {"precision": "bfloat16", **SHORT}},
    "adaptive clipping": {"data": PICTURES, "privacy": {"clipping": "adaptive"}, "training": SHORT},
    "scatter-linear": {"data": PICTURES, "model": {"preset": "scatter-linear"}},
    "lstm": {"data": {"builtin": "definitions"}, "model": {"preset": "lstm"}, "training": SHORT},
    "LoRA": {
        "data": {"train": str(STORED / "reviews.csv"), "label": "label", "public": "all"},
        "model": {"pretrained": str(STORED / "encoder"), "train": "lora"},
    },
    "resumed": {"data": PICTURES, "model": {"preset": "mlp"}, "training": {"steps": 4000}},
}
RUNS["LoRA"]["data"]["test"] = RUNS["LoRA"]["data"]["train"]


def write_table(path: Path) -> None:
    random = np.random.default_rng(1)
    ages, heights = random.integers(18, 90, 20_000), random.normal(170, 9, 20_000)
    with path.open("w") as file:
        print("ward,age,height,weight,ill", file=file)
        for row, (age, height) in enumerate(zip(ages, heights, strict=True)):
            weight = height - 100 + age / 10 + random.normal(0, 5)
            ill = "yes" if random.random() < age / 100 else "no"
            print(f"w{row // 4},{age},{height:.0f},{weight:.1f},{ill}", file=file)


def result_of(child: "subprocess.Popen[str]") -> Json:
    out, errors = child.communicate()
    try:
        result: Json = json.loads(out)
    except json.JSONDecodeError:
        result = {}
    if "status" not in result:
        raise RuntimeError(" ".join(errors.splitlines()[-3:]))
    return result


def train(cli: str, name: str, device: str, folder: Path) -> Json:
    file = folder / f"{name} on {device}.json"
    experiment = RUNS[name] | {"training": RUNS[name].get("training", {}) | {"seed": 1}}
    file.write_text(json.dumps(experiment))

    def start(*words: str) -> "subprocess.Popen[str]":
        flags = ["--json", "--device", device, "--workspace", str(file.with_suffix(""))]
        flags += ["--threads", "2", "--progress-seconds", "0.01"]
        pipe = subprocess.PIPE
        return subprocess.Popen([cli, *words, *flags], stdout=pipe, stderr=pipe, text=True)

    child = start("train", str(file))
    if name != "resumed":
        return result_of(child)
    assert child.stderr is not None
    next((line for line in child.stderr if " left" in line), None)
    child.send_signal(signal.SIGINT)
    stopped = result_of(child)
    if stopped["status"] != "stopped":
        raise RuntimeError("it ended before it could be stopped")
    return result_of(start("resume", stopped["id"]))


def compare(cli: str, name: str, device: str, folder: Path) -> tuple[bool, str]:
    try:
        there, here = (train(cli, name, one, folder) for one in (device, "cpu"))
    except RuntimeError as error:
        return False, str(error)
    losses = there["test_loss"], here["test_loss"]
    agree = there["epsilon"] == here["epsilon"] and math.isclose(*losses, rel_tol=TOLERANCE)
    return agree, "held-out loss {:.5f}, and {:.5f} on the CPU".format(*losses)


def main(cli: str, device: str) -> None:
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(5) as pool:
        folder = Path(name)
        write_table(folder / "visits.csv")
        results = list(pool.map(lambda run: compare(cli, run, device, folder), RUNS))
    for run, (passed, detail) in zip(RUNS, results, strict=True):
        print(f"{'ok' if passed else 'FAILED':<6}  {run}: {detail}")
    sys.exit(0 if all(passed for passed, _ in results) else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
