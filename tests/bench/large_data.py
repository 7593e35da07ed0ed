"""Trains on data that is larger than memory, and times a step as the data grows.

large_data.py NOISEFLOOR_CLI FOLDER. The folder needs 25 GB. docs/performance.md has the method.
"""

import json
import sqlite3
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from steps import run

CAP = 2 << 30
BLOCK = 100_000
WIDTH = 784
STEPS = 1500


def write_arrays(folder: Path, rows: int) -> Path:
    folder.mkdir()
    random = np.random.default_rng(1)
    x = np.lib.format.open_memmap(folder / "x.npy", "w+", np.float32, (rows, WIDTH))
    for first in range(0, rows, BLOCK):
        x[first : first + BLOCK] = random.random((BLOCK, WIDTH), np.float32)
    np.save(folder / "y.npy", (x[:, 0] > 0.5).astype(np.int64))
    return folder


def write_table(path: Path, rows: int) -> Path:
    """Ten columns of numbers, and four of 50 categories each."""
    random = np.random.default_rng(1)
    line = ",".join(["%d.%d"] * 10 + ["kind%d"] * 4 + ["%d\n"])
    with path.open("w") as file:
        file.write(",".join(f"c{i}" for i in range(14)) + ",outcome\n")
        for _ in range(rows // BLOCK):
            numbers = random.integers(100, size=(BLOCK, 20))
            cells = np.c_[numbers, random.integers(50, size=(BLOCK, 4)), numbers[:, 0] > 49]
            file.writelines(line % tuple(row) for row in cells.tolist())
    return path


def median_step(workspace: Path, run_id: str) -> float:
    database = sqlite3.connect(workspace / "workspace.sqlite")
    rows = database.execute("SELECT content FROM metrics WHERE run = ? ORDER BY step", (run_id,))
    reports = [json.loads(row[0]).get("training") for row in rows]
    return float(np.median(np.diff([report["seconds"] for report in reports if report])))


def train(cli: str, data: dict[str, Any], folder: Path) -> tuple[float, float]:
    """The seconds of the whole command, and the median of a step's."""
    experiment = {"data": data, "training": {"batch_size": 1024, "steps": STEPS}}
    (folder / "e.json").write_text(json.dumps(experiment))
    command = (cli, "train", folder / "e.json", "--json", "--workspace", folder / "runs")
    began = time.perf_counter()
    result = run("prlimit", f"--data={CAP}", *command, "--device", "cpu")[0]
    return time.perf_counter() - began, median_step(folder / "runs", result["id"])


def main(cli: str, place: str) -> None:
    for kind, sizes in ("table", (10**5, 10**6, 10**7)), ("arrays", (10**5, 33 * 10**5)):
        for rows in sizes:
            with tempfile.TemporaryDirectory(dir=place) as name:
                folder = Path(name)
                if kind == "table":
                    data = {"train": str(write_table(folder / "t.csv", rows)), "label": "outcome"}
                else:
                    data = {"train": str(write_arrays(folder / "arrays", rows))}
                (first, _), (second, step) = (train(cli, data, folder) for _ in range(2))
            times = f"{first:.1f} s, again {second:.1f} s, {1e3 * step:.2f} ms a step"
            print(f"{kind}, {rows:,} rows: {times}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
