"""Times a step on one worker and on two, and counts the bytes between two network namespaces.

workers.py BUILD_FOLDER [ROUNDS]. The second part needs `unshare`, `nsenter`, `ip`, and the right
to make namespaces. docs/workers.md has the method.
"""

import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from steps import run, write_data
from workloads import WORKLOADS

BATCH_SIZE = 512
STEPS = 16
WARMING = 6  # until then a step still touches new memory

# This runs in a namespace with no way out, and makes a second one as the other machine. The
# launcher takes nsenter for its ssh. The last line is the bytes that have crossed the wire.
TWO_MACHINES = """
set -e
unshare --net --uts sleep 3600 >/dev/null & other=$!
trap 'kill $other' EXIT
sleep 0.2
ip link add near type veth peer name far netns $other
ip address add 10.9.0.1/24 dev near; ip link set near up; ip link set lo up
there="nsenter --target $other --net --uts"
$there sh -c 'hostname far; ip address add 10.9.0.2/24 dev far'
$there sh -c 'ip link set far up; ip link set lo up'
printf '#!/bin/sh\\nshift\\nexec %s sh -c "$*"\\n' "$there" >agent; chmod +x agent
{mpirun} --allow-run-as-root --bind-to none --prtemca plm_ssh_agent "$PWD/agent" \\
  --host localhost,10.9.0.2 -n 2 --mca pml ob1 --mca btl self,tcp {command} >result.json
awk '/near:/ {{print $2 + $10}}' /proc/net/dev
"""


def experiment(folder: Path, steps: int, batch_size: int) -> Path:
    settings = {
        "data": {"train": "train.npz", "test": "test.npz", "public": "all"},
        "model": {"layers": WORKLOADS["resnet18"].layers},
        "optimizer": {"learning_rate": 0.01, "momentum": 0},
        "privacy": {"noise_multiplier": 1, "max_grad_norm": 1},
        "training": {"batch_size": batch_size, "steps": steps, "seed": 1},
    }
    (folder / "e.json").write_text(json.dumps(settings))
    return folder / "e.json"


def train(build: Path, folder: Path, steps: int, batch_size: int) -> list[str]:
    flags = ["--json", "--device", "cpu", "--threads", "1", "--workspace", folder / "runs"]
    words = [build / "bin/noisefloor-cli", "train", experiment(folder, steps, batch_size), *flags]
    return [str(word) for word in words]


def local_step(build: Path, folder: Path, workers: int, copies: int, batch_size: int) -> float:
    """Seconds, from a long run less a short one, while `copies` of each go on side by side."""
    steps = STEPS if batch_size > 1 else 40
    elapsed = []
    for count in WARMING, WARMING + steps:
        command = [*train(build, folder, count, batch_size), "--workers", str(workers)]
        began = time.perf_counter()
        with ThreadPoolExecutor(copies) as pool:
            list(pool.map(lambda words: run(*words), [command] * copies))
        elapsed.append(time.perf_counter() - began)
    return (elapsed[1] - elapsed[0]) / steps


def step_between_namespaces(build: Path, folder: Path) -> tuple[float, float]:
    """Seconds and bytes, in the same way."""
    cache = (build / "CMakeCache.txt").read_text()
    mpirun = cache.split("MPIEXEC_EXECUTABLE:FILEPATH=")[1].splitlines()[0]
    figures = []
    for count in WARMING, WARMING + STEPS:
        command = shlex.join(train(build, folder, count, BATCH_SIZE))
        script = TWO_MACHINES.format(mpirun=shlex.quote(mpirun), command=command)
        began = time.perf_counter()
        crossed = subprocess.check_output(["unshare", "--net", "sh", "-c", script], cwd=folder)
        figures.append((time.perf_counter() - began, float(crossed)))
        result = json.loads((folder / "result.json").read_text())
        if (result["workers"], result["steps"]) != (2, count):
            sys.exit(f"the run between the namespaces gave {result}")
    return (figures[1][0] - figures[0][0]) / STEPS, (figures[1][1] - figures[0][1]) / STEPS


def main(build_folder: str, rounds: str = "3") -> None:
    build = Path(build_folder).resolve()
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        write_data(WORKLOADS["resnet18"]._replace(batch_size=BATCH_SIZE // 4), folder)
        cases = {
            "one worker": (1, 1, BATCH_SIZE),
            "two workers": (2, 1, BATCH_SIZE),
            "two separate runs of half the batch": (1, 2, BATCH_SIZE // 2),
            "one worker, batch 1": (1, 1, 1),
            "two workers, batch 1": (2, 1, 1),
        }
        times = [
            [local_step(build, folder, *case) for case in cases.values()]
            for _ in range(int(rounds))
        ]
        for name, column in zip(cases, zip(*times, strict=True), strict=True):
            print(f"{name}: {statistics.median(column):.3f} s")
        seconds, crossed = step_between_namespaces(build, folder)
        print(f"between two namespaces: {seconds:.3f} s and {crossed / 1e6:.1f} MB a step")


if __name__ == "__main__":
    main(*sys.argv[1:])
