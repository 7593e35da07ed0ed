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

# Each is a poor learning rate, and the factors by which the sweep tries to mend it.
POOR_STARTS = {
    "too low": (1e-4, (1, 10, 30, 100, 300, 1000, 1e4)),
    "too high": (30, (1, 0.1, 0.03, 0.01, 3e-3, 1e-3, 1e-4)),
}
BOUNDS = (0.3, 3, 30)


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

    def tuned(self, experiment: Experiment, factors: tuple[float, ...]) -> Experiment:
        rates = ",".join(f"{experiment['optimizer']['learning_rate'] * f:g}" for f in factors)
        bounds = ",".join(map(str, BOUNDS))
        return self.written(
            "sweep", experiment, "--learning-rate", rates, "--max-grad-norm", bounds, "--best"
        )

    def scores(self, experiment: Experiment) -> tuple[float, float]:
        """The mean accuracy and AUC of three runs on the real data."""
        real = experiment | {"data": experiment["data"] | {"stand_in": None}}
        runs = [self.call("train", real) for _ in range(3)]
        accuracy, auc = (
            statistics.mean(r[key] for r in runs) for key in ("test_accuracy", "test_auc")
        )
        return accuracy, auc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli")
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--epsilon", type=float, default=3)
    args = parser.parse_args()
    print("| table | rate | poor | tuned on the stand-in | tuned on the real data | won back |")
    for argument in args.tables:
        name, label = argument.split(":")
        for start, (rate, factors) in POOR_STARTS.items():
            poor = {
                "data": {"train": str(Path(name).resolve()), "label": label},
                "privacy": {"target_epsilon": args.epsilon, "max_grad_norm": BOUNDS[1]},
                "optimizer": {"learning_rate": rate},
            }
            with tempfile.TemporaryDirectory() as folder:
                bench = Bench(args.cli, Path(folder))
                stand_in = bench.written("synthesize", poor, "--stand-in")
                rows = [
                    bench.scores(one)
                    for one in (poor, bench.tuned(stand_in, factors), bench.tuned(poor, factors))
                ]
            won = ", ".join(
                f"{(own - low) / (real - low):.0%}" for low, own, real in zip(*rows, strict=True)
            )
            cells = " | ".join(f"{accuracy:.1%}, {auc:.3f}" for accuracy, auc in rows)
            print(f"| {Path(name).stem} | {start} | {cells} | {won} |", flush=True)


if __name__ == "__main__":
    main()
