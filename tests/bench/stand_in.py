"""Measures how much of the gain from tuning on the real data is won by tuning on a stand-in.

    python tests/bench/stand_in.py NOISEFLOOR_CLI churn.csv:Churn adult.csv:15

docs/performance.md has the method.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from steps import run

Experiment = dict[str, Any]

POOR_RATES = (1e-4, 30)
GRID = ("--learning-rate", "0.001,0.003,0.01,0.03,0.1,0.3,1,3", "--max-grad-norm", "0.3,3,30")


class Bench:
    def __init__(self, cli: str, folder: Path) -> None:
        self.cli = cli
        self.folder = folder

    def call(self, command: str, experiment: Experiment, *flags: object) -> Experiment:
        path = self.folder / "experiment.json"
        path.write_text(json.dumps(experiment))
        workspace = str(self.folder / "workspace")
        return run(self.cli, command, path, *flags, "--json", NOISEFLOOR_WORKSPACE=workspace)[0]

    def written(self, command: str, experiment: Experiment, *flags: object) -> Experiment:
        """The experiment that the command writes to the file of its last flag."""
        path = self.folder / "written.json"
        self.call(command, experiment, *flags, path, "--overwrite")
        result: Experiment = json.loads(path.read_text())
        return result

    def tuned(self, experiment: Experiment) -> Experiment:
        return self.written("sweep", experiment, *GRID, "--best")

    def scores(self, experiment: Experiment) -> list[Experiment]:
        """The results of three runs on the real data."""
        real = experiment | {"data": experiment["data"] | {"stand_in": None}}
        return [self.call("train", real) for _ in range(3)]


def means(runs: list[Experiment]) -> list[float]:
    return [statistics.mean(one[key] for one in runs) for key in ("test_accuracy", "test_auc")]


def measure(argument: str, args: argparse.Namespace) -> None:
    name, label = argument.split(":")
    starts = [
        {
            "data": {"train": str(Path(name).resolve()), "label": label},
            "privacy": {"target_epsilon": args.epsilon, "max_grad_norm": 3},
            "optimizer": {"learning_rate": rate},
        }
        for rate in POOR_RATES
    ]
    own, real = [], []
    for _ in range(args.rounds):
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(args.cli, Path(folder))
            own += bench.scores(bench.tuned(bench.written("synthesize", starts[0], "--stand-in")))
            real += bench.scores(bench.tuned(starts[0]))
    for rate, start in zip(POOR_RATES, starts, strict=True):
        with tempfile.TemporaryDirectory() as folder:
            rows = [means(Bench(args.cli, Path(folder)).scores(start)), means(own), means(real)]
        won = ", ".join(f"{(b - a) / (c - a):.0%}" for a, b, c in zip(*rows, strict=True))
        cells = " | ".join(f"{accuracy:.1%}, {auc:.3f}" for accuracy, auc in rows)
        print(f"| {Path(name).stem} | {rate:g} | {cells} | {won} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli")
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--epsilon", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print("| table | rate | poor | tuned on the stand-in | tuned on the real data | won back |")
    for argument in args.tables:
        measure(argument, args)


if __name__ == "__main__":
    main()
