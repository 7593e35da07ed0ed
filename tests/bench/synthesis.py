"""Sets `synthesize` beside MST and AIM, and measures how its cost grows with the table.

    pip install dpmm
    python tests/bench/synthesis.py NOISEFLOOR_CLI churn.csv:Churn train.csv:15:test.csv

A label that is a number means that the table has no header. Without a test file, a fifth is set
aside before synthesis. docs/performance.md has the method.
"""

import argparse
import itertools
import json
import multiprocessing
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from steps import run


class Table(NamedTuple):
    train: Any
    test: Any
    label: str


def read_csv(path: Path | str, has_header: bool = True) -> Any:
    table = pd.read_csv(path, header=0 if has_header else None, skipinitialspace=True)
    return table if has_header else table.rename(columns=lambda number: f"c{number + 1}")


def read_table(argument: str) -> Table:
    """Identifiers are dropped, since no method keeps them."""
    name, label, *test_name = argument.split(":")
    parts = [read_csv(path, not label.isdigit()) for path in (name, *test_name)]
    label = f"c{label}" if label.isdigit() else label
    whole = pd.concat(parts, ignore_index=True)
    whole[label] = whole[label].astype(str).str.rstrip(".")
    whole = whole.drop(columns=[name for name in whole if name.lower().endswith("id")])
    is_test = whole.index >= len(parts[0])
    if not test_name:
        is_test = np.random.default_rng(0).random(len(whole)) < 0.2
    return Table(whole[~is_test], whole[is_test], label)


def bins_of(real: Any, column: Any, count: int) -> Any:
    """Numbers get quantile bins, and one more for a value that fills half the rows. 0 is none."""
    if real.dtype.kind not in "if" or real.nunique() <= count:
        known = pd.Index(real.dropna().astype(str).unique())
        return known.get_indexer(column.astype(real.dtype, errors="ignore").astype(str)) + 1
    common = real.mode()[0] if real.value_counts(normalize=True).iloc[0] >= 0.5 else np.nan
    edges = np.unique(np.nanquantile(real[real != common], np.arange(1, count) / count))
    bins = np.where(column == common, 1, np.searchsorted(edges, column, side="right") + 2)
    return np.where(column.isna(), 0, bins)


def marginal_error(real: Any, made: Any, ways: int) -> float:
    """The mean total variation over all sets of `ways` columns. A column that is left out is 0."""
    sides = [
        {name: bins_of(real[name], side[name], 12) for name in real}
        for side in (real, made.reindex(columns=real.columns))
    ]
    errors = []
    for names in itertools.combinations(real, ways):
        a, b = (pd.DataFrame({n: s[n] for n in names}).value_counts(normalize=True) for s in sides)
        errors.append(a.sub(b, fill_value=0).abs().sum() / 2)
    return float(np.mean(errors))


def tree_scores(table: Table, made: Any) -> tuple[float, float]:
    """The accuracy and the AUC on the real test rows of boosted trees that learn from `made`."""
    real = table.train
    inputs = [name for name in made if name != table.label]
    is_word = [real[name].dtype.kind not in "if" for name in inputs]

    def encoded(rows: Any) -> tuple[Any, Any]:
        columns = [
            bins_of(real[name], rows[name], 12) if word else rows[name]
            for name, word in zip(inputs, is_word, strict=True)
        ]
        return np.column_stack(columns), rows[table.label].astype(str) == real[table.label].max()

    trees = HistGradientBoostingClassifier(categorical_features=is_word, early_stopping=True)
    trees.fit(*encoded(made))
    x, y = encoded(table.test)
    return float(trees.score(x, y)), float(roc_auc_score(y, trees.predict_proba(x)[:, 1]))


def noisefloor(rows: Any, label: str, args: argparse.Namespace) -> tuple[Any, float, float]:
    """The synthetic rows, the seconds and the megabytes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows.to_csv(folder / "real.csv", index=False)
        experiment = {
            "data": {"train": "real.csv", "label": label, "person": False, "task": "synthesis"},
            "privacy": {"target_epsilon": args.epsilon},
        }
        for section, settings in json.loads(args.settings).items():
            experiment[section] = experiment.get(section, {}) | settings
        (folder / "table.json").write_text(json.dumps(experiment))
        start = time.perf_counter()
        command = (args.cli, "synthesize", folder / "table.json", "--out", folder / "out", "--json")
        _, megabytes = run(*command, NOISEFLOOR_WORKSPACE=str(folder / "workspace"))
        seconds = time.perf_counter() - start
        return read_csv(folder / "out" / "synthetic.csv"), seconds, megabytes


def peer(method: str, real: Any, epsilon: float) -> Any:
    """A peer gets every column's bins, and the real values within each bin, at no cost in ε."""
    from dpmm.models.aim import AIMGM
    from dpmm.models.mst import MSTGM

    bins = pd.DataFrame({name: bins_of(real[name], real[name], 24) for name in real})
    bins = bins.apply(lambda column: pd.factorize(column)[0])
    kind = MSTGM if method == "MST" else AIMGM
    model = kind(epsilon=epsilon, delta=1e-5, domain=(bins.max() + 1).to_dict(), n_jobs=1)
    model.fit(bins)
    drawn = model.generate(len(real))
    made = {}
    for name in real:
        order = np.argsort(bins[name].to_numpy(), kind="stable")
        counts = np.bincount(bins[name])
        chosen = drawn[name].to_numpy(int)
        places = (np.cumsum(counts) - counts)[chosen] + np.random.randint(counts[chosen])
        made[name] = real[name].to_numpy()[order[places]]
    return pd.DataFrame(made)


def synthesized(method: str, table: Table, args: argparse.Namespace) -> tuple[Any, float]:
    if method == "Noisefloor":
        return noisefloor(table.train, table.label, args)[:2]
    start = time.perf_counter()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        made = pool.apply_async(peer, (method, table.train, args.epsilon)).get(args.patience)
    return made, time.perf_counter() - start


def compare(argument: str, args: argparse.Namespace) -> None:
    table = read_table(argument)
    name = Path(argument.split(":")[0]).stem
    accuracy, auc = tree_scores(table, table.train)
    print(f"| {name} | the real rows | | | {accuracy:.1%}, {auc:.3f} | |", flush=True)
    for method in args.methods:
        runs = []
        try:
            for _ in range(args.runs if method == "Noisefloor" else 1):
                made, seconds = synthesized(method, table, args)
                errors = [marginal_error(table.train, made, ways) for ways in (1, 2)]
                runs.append([*errors, *tree_scores(table, made), seconds])
        except multiprocessing.TimeoutError:
            print(f"| {name} | {method} | not finished in {args.patience} s |", flush=True)
            continue
        one, two, accuracy, auc, seconds = np.mean(runs, axis=0)
        figures = f"{one:.4f} | {two:.4f} | {accuracy:.1%}, {auc:.3f} | {seconds:.1f} s"
        print(f"| {name} | {method} | {figures} |", flush=True)


def grow(argument: str, args: argparse.Namespace) -> None:
    """More rows are drawn with replacement. More columns are copies, each in another row order."""
    real, _, label = read_table(argument)
    copies = [real.sample(frac=1).add_suffix(f" {i}").reset_index(drop=True) for i in range(9)]
    for title, rows in {
        "as it is": real,
        "ten times the rows": real.sample(frac=10, replace=True),
        "ten times the columns": pd.concat([*copies, real.reset_index(drop=True)], axis=1),
    }.items():
        _, seconds, megabytes = noisefloor(rows, label, args)
        print(f"| {title} | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli")
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--epsilon", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--methods", nargs="+", default=["Noisefloor", "MST", "AIM"])
    parser.add_argument("--patience", type=float, default=600, help="seconds for a peer")
    parser.add_argument("--settings", default="{}", help="more of the experiment, as JSON")
    parser.add_argument("--growth", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for argument in args.tables:
        (grow if args.growth else compare)(argument, args)


if __name__ == "__main__":
    main()
