"""Times a private step beside Opacus's and beside plain PyTorch's, with each one's peak memory.

`./dev bench` runs this. docs/performance.md has the method.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from workloads import CLASSES, WORKLOADS, Workload

OPACUS_MODES = ("hooks", "ghost", "ew", "functorch")
# Without this the peers hand their pages back after each step, and lose most of their speed.
KEEP_PAGES = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}


class Figures(NamedTuple):
    seconds: float
    megabytes: float
    parameters: int


def run(*command: object, **environment: str) -> tuple[dict[str, Any], float]:
    """What the program prints as JSON, and its peak of resident memory in megabytes."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        words = [str(word) for word in command]
        child = subprocess.Popen(words, stdout=out, stderr=errors, env=os.environ | environment)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        out.seek(0)
        errors.seek(0)
        if child.returncode != 0:
            raise RuntimeError(f"{' '.join(words)} failed:\n{errors.read()}")
        return json.load(out), usage.ru_maxrss / 1024


def peer(name: str, mode: str, seconds: float, args: argparse.Namespace) -> Figures:
    script = Path(__file__).with_name("peers.py")
    command = (sys.executable, script, name, mode, args.device, args.threads, seconds)
    result, megabytes = run(*command, **KEEP_PAGES)
    return Figures(result["seconds"], megabytes, result["parameters"])


def best_mode(name: str, args: argparse.Namespace) -> str:
    times, refusals = {}, []
    for mode in OPACUS_MODES:
        try:
            times[mode] = peer(name, mode, args.seconds / 3, args).seconds
        except RuntimeError as error:
            refusals.append(str(error))  # a mode may lack a layer
    if not times:
        raise RuntimeError(refusals[0])
    return min(times, key=lambda mode: times[mode])


def write_data(work: Workload, folder: Path) -> None:
    random = np.random.default_rng(1)
    for split, count in ("train", 16 * work.batch_size), ("test", CLASSES):
        shape = (count, *work.example)
        x: Any = random.integers(work.tokens, size=shape) if work.tokens else None
        x = random.standard_normal(shape, np.float32) if x is None else x
        np.savez(folder / split, x=x, y=np.arange(count) % CLASSES)


def ours(
    work: Workload,
    steps: int,
    folder: Path,
    args: argparse.Namespace,
    file: str = "",
    mode: str = "explore",
) -> Figures:
    """From a long run less a short one, which leaves out starting and loading."""
    elapsed = []
    for count in 4, 4 + steps:
        experiment = {
            "data": {"train": "train.npz", "test": "test.npz", "public": "all"},
            "model": {"file": file} if file else {"layers": work.layers},
            "optimizer": {"learning_rate": 0.01, "momentum": 0},
            "privacy": {"noise_multiplier": 1, "max_grad_norm": 1, "mode": mode},
            "training": {"batch_size": work.batch_size, "steps": count},
        }
        (folder / "e.json").write_text(json.dumps(experiment))
        flags = ("--device", args.device, "--threads", args.threads, "--workspace", folder / "runs")
        began = time.perf_counter()
        result, megabytes = run(args.cli, "train", folder / "e.json", "--json", *flags)
        elapsed.append(time.perf_counter() - began)
        if result["steps"] != count:
            sys.exit(f"a run of {count} steps took {result['steps']}")
    return Figures((elapsed[1] - elapsed[0]) / steps, megabytes, result["parameters"])


def compare(name: str, args: argparse.Namespace) -> str:
    mode = args.mode or best_mode(name, args)
    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        write_data(WORKLOADS[name], Path(folder))
        script = Path(__file__).with_name("peers.py")
        operations = run(sys.executable, script, name, f"{folder}/model.pt2")[0]["operations"]
        for _ in range(args.rounds):
            plain, opacus = (peer(name, kind, args.seconds, args) for kind in ("plain", mode))
            steps = max(20, round(2 * args.seconds / plain.seconds))
            layers, imported = (
                ours(WORKLOADS[name], steps, Path(folder), args, file) for file in ("", "model.pt2")
            )
            rounds.append([layers, imported, opacus, plain])
            if args.product_speed:
                rounds[-1].append(ours(WORKLOADS[name], steps, Path(folder), args, mode="release"))
    if len({figures.parameters for figures in rounds[0]}) > 1:
        sys.exit(f"{name}: the four models differ: {rounds[0]}")
    times = [statistics.median(one[i].seconds for one in rounds) for i in range(4)]
    peaks = [max(one[i].megabytes for one in rounds) for i in range(4)]
    cells = [f"{1e3 * t:,.2f} ms, {peak:,.0f} MB" for t, peak in zip(times, peaks, strict=True)]
    cells[2] += f" ({mode})"
    ratios = (times[2] / times[0], times[3] / times[0], times[1] / times[0], times[2] / times[1])
    cells += [f"{ratio:.2f}" for ratio in ratios]
    if args.product_speed:
        floor = operations / run(args.product_speed, args.threads)[0]["operations_per_second"]
        release = statistics.median(one[4].seconds for one in rounds)
        cells += [f"{1e3 * floor:,.2f} ms", f"{times[0] / floor:.2f}", f"{release / times[0]:.2f}"]
    return " | ".join([name, *cells])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; by default all")
    parser.add_argument("--cli", required=True, help="the path of noisefloor-cli")
    parser.add_argument("--product-speed", help="the path of product_speed, for the CPU's floor")
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--threads", type=int, help="by default one for each core")
    parser.add_argument("--mode", choices=OPACUS_MODES, help="Opacus's; by default the fastest")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="that a peer is timed for")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {min(unknown)}")
    devices = run(args.cli, "devices", "--json")[0]
    args.threads = args.threads or devices["threads"]
    if args.device == "auto":
        args.device = "cuda" if devices["gpus"] else "cpu"
    print(f"On {args.device}, with {args.threads} threads:\n")
    columns = ["model", "layers", "imported", "Opacus", "PyTorch, not private", "Opacus / layers"]
    columns += ["PyTorch / layers", "imported / layers", "Opacus / imported"]
    if args.device != "cpu":
        args.product_speed = None
    if args.product_speed:
        columns += ["floor", "layers / floor", "Release / Explore"]
    print(f"| {' | '.join(columns)} |")
    print("|---" * len(columns) + "|", flush=True)
    failures = []
    for name in args.workloads or WORKLOADS:
        try:
            print(f"| {compare(name, args)} |", flush=True)
        except RuntimeError as error:
            failures.append(f"{name}: {error}")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
