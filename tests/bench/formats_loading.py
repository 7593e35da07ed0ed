"""Times `inspect` on one table as CSV and as Parquet, and on ten times the rows, columns and keys.

    pip install numpy pandas pyarrow
    python tests/bench/formats_loading.py build/release/bin/noisefloor-cli

Time and memory are beyond those of a table of 100 rows, which are the cost of starting up.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

# Rows and columns.
CASES = {
    "start": (100, 50),
    "base": (20_000, 50),
    "rows": (200_000, 50),
    "columns": (20_000, 500),
}


def write_table(path: Path, rows: int, columns: int) -> None:
    chance = np.random.default_rng(0)
    table = pd.DataFrame(chance.normal(size=(rows, columns - 1)).round(5)).add_prefix("x")
    table["label"] = chance.choice(["ill", "well"], rows)
    if path.suffix == ".csv":
        pyarrow.csv.write_csv(pa.Table.from_pandas(table), path)
    elif path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_parquet(path)


def load(cli: str, path: Path, rows: int, columns: int) -> np.ndarray:
    """The medians of three runs' seconds and peak megabytes."""
    write_table(path, rows, columns)
    # A child of this process would count this process's memory as its own.
    command = ["time", "--format=%M", cli, "inspect", "--label", "label", str(path)]
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        output = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        runs.append((time.perf_counter() - start, int(output.split()[-1]) / 1000))
    return np.asarray(np.median(runs, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli")
    cli = parser.parse_args().cli
    with tempfile.TemporaryDirectory() as folder:
        for ending in "csv", "parquet", "jsonl":
            path = Path(folder) / f"table.{ending}"
            cost = {name: load(cli, path, *size) for name, size in CASES.items()}
            figures = {
                f"time_and_memory_at_ten_times_the_{name}": (
                    (cost[name] - cost["start"]) / (cost["base"] - cost["start"])
                )
                .round(1)
                .tolist()
                for name in ("rows", "columns")
            }
            if ending != "jsonl":
                figures["seconds_for_a_million_rows"] = load(cli, path, 1_000_000, 50)[0].round(1)
            print(json.dumps({"format": ending, **figures}), flush=True)


if __name__ == "__main__":
    main()
