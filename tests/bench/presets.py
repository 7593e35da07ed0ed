"""Compares a preset's default settings with the best of a sweep of 27 points around them.

The points are those of `sweep --suggest`, and every one is trained to its end. The best is then
trained again, as often as the defaults, so that its luck in the sweep does not count.
"""

import argparse
import copy
import itertools
import json
import statistics
import subprocess
from typing import Any

Json = dict[str, Any]
BUDGETS = (0.5, 1, 3, 8)
REPEATS = 3


class Trials:
    """The program that tests/bench/trials.cpp builds."""

    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        self.child = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1)

    def train(self, experiments: list[Json]) -> list[Json]:
        assert self.child.stdin is not None and self.child.stdout is not None
        for number, experiment in enumerate(experiments):
            print(json.dumps({"id": number, "experiment": experiment}), file=self.child.stdin)
        answers = [json.loads(self.child.stdout.readline()) for _ in experiments]
        return sorted(answers, key=lambda answer: answer["id"])


def points_around(settings: Json) -> list[Json]:
    points = []
    for batch, bound, rate in itertools.product((0.5, 1, 2), (0.1, 1, 10), (0.5, 1, 2)):
        point = copy.deepcopy(settings)
        optimizer = point["optimizer"]
        optimizer["learning_rate"] *= rate * (batch / bound if optimizer["name"] == "sgd" else 1)
        point["privacy"]["max_grad_norm"] *= bound
        point["training"]["batch_size"] = round(point["training"]["batch_size"] * batch)
        points.append(point)
    return points


def mean_accuracy(answers: list[Json]) -> float:
    return 100 * statistics.fmean(answer["accuracy"] for answer in answers)


def compare(trials: Trials, data: Json, preset: str, epsilon: float) -> str:
    privacy = {"target_epsilon": epsilon, "delta": 1e-5}
    own = trials.train(REPEATS * [{"data": data, "model": {"preset": preset}, "privacy": privacy}])
    if "error" in own[0]:
        raise SystemExit(own[0]["error"])
    points = points_around(own[0]["settings"])
    scores = [answer.get("accuracy", 0) for answer in trials.train(points)]
    best = trials.train(REPEATS * [points[scores.index(max(scores))]])
    return f"{mean_accuracy(own):.1f}, {mean_accuracy(best):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of `trials`, which ./dev test builds")
    parser.add_argument("data", type=json.loads, help="an experiment's `data`, as JSON")
    parser.add_argument("presets", nargs="+")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--at-once", default="2", help="how many trials run at the same time")
    args = parser.parse_args()
    trials = Trials([args.program, args.device, args.at_once, "1"])
    print("| preset |", " | ".join(f"ε = {epsilon}: default, best" for epsilon in BUDGETS), "|")
    for preset in args.presets:
        cells = [compare(trials, args.data, preset, epsilon) for epsilon in BUDGETS]
        print(f"| `{preset}` |", " | ".join(cells), "|", flush=True)
    trials.child.communicate()


if __name__ == "__main__":
    main()
