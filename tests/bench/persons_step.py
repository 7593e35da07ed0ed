"""Times a step on persons beside a step on as many rows, each of which is another person.

    pip install numpy
    python tests/bench/persons_step.py build/release/bin/noisefloor-cli

Each time is that of a long `train` less a short one, which leaves out starting and loading.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from steps import run
from workloads import CLASSES, WORKLOADS, Workload

ROWS_A_PERSON = 4  # on average: a person has from 1 to 7


def write_data(work: Workload, folder: Path) -> None:
    random = np.random.default_rng(1)
    for split, persons in ("train", 16 * work.batch_size // ROWS_A_PERSON), ("test", CLASSES):
        first = 0 if split == "train" else 10**6
        who = np.repeat(first + np.arange(persons), 1 + np.arange(persons) % 7)
        shape = (len(who), *work.example)
        x = (
            random.integers(work.tokens, size=shape)
            if work.tokens
            else random.standard_normal(shape, np.float32)
        )
        np.savez(folder / split, x=x, y=np.arange(len(who)) % CLASSES, who=who)


def step_seconds(cli: str, work: Workload, by_person: bool, steps: int, folder: Path) -> float:
    person = "who" if by_person else False
    batch_size = work.batch_size // ROWS_A_PERSON if by_person else work.batch_size
    elapsed = []
    for count in 4, 4 + steps:
        experiment = {
            "data": {"train": "train.npz", "test": "test.npz", "public": "all", "person": person},
            "model": {"layers": work.layers},
            "optimizer": {"learning_rate": 0.01, "momentum": 0},
            "privacy": {"noise_multiplier": 1, "max_grad_norm": 1},
            "training": {"batch_size": batch_size, "steps": count},
        }
        (folder / "e.json").write_text(json.dumps(experiment))
        began = time.perf_counter()
        run(cli, "train", folder / "e.json", "--json", "--workspace", folder / "runs")
        elapsed.append(time.perf_counter() - began)
    return (elapsed[1] - elapsed[0]) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli")
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; by default all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="that a long run takes")
    args = parser.parse_args()
    print("| model | rows | persons | times as slow |\n" + "|---" * 4 + "|", flush=True)
    for name in args.workloads or WORKLOADS:
        work = WORKLOADS[name]
        with tempfile.TemporaryDirectory() as place:
            folder = Path(place)
            write_data(work, folder)
            guess = max(step_seconds(args.cli, work, False, 20, folder), 0.005)
            steps = max(20, round(args.seconds / guess))
            rounds = [
                [step_seconds(args.cli, work, by, steps, folder) for by in (False, True)]
                for _ in range(args.rounds)
            ]
        rows, persons = (statistics.median(one[i] for one in rounds) for i in range(2))
        cells = f"{1e3 * rows:,.1f} ms | {1e3 * persons:,.1f} ms | {persons / rows:.2f}"
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
