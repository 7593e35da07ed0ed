"""Sets the default model for tables beside logistic regression, DP-EBM and diffprivlib.

    pip install pandas openpyxl "scikit-learn<1.7" interpret-core diffprivlib
    python tests/bench/tables.py build/release/bin/noisefloor-cli churn.csv:Churn other.xlsx:y

Each table has a header and two classes. All four are trained on one random four fifths, and scored
on the rest. docs/performance.md has the method.
"""

import argparse
import json
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from diffprivlib.models import LogisticRegression as PrivateRegression
from interpret.privacy import DPExplainableBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score


class Split(NamedTuple):
    table: Any
    label: str
    is_positive: Any
    is_test: Any


def read_split(argument: str) -> Split:
    name, label = argument.rsplit(":", 1)
    if name.endswith(".xlsx"):
        sheets = pd.read_excel(name, sheet_name=None).values()
        table = next(sheet for sheet in sheets if label in sheet)
    else:
        table = pd.read_csv(name, na_values=" ", skipinitialspace=True)
    is_positive = (table[label] == table[label].value_counts().idxmin()).to_numpy()
    return Split(table, label, is_positive, np.random.default_rng(0).random(len(table)) < 0.2)


def inputs_of(split: Split) -> Any:
    """The peers get help that costs them no ε: no identifiers, and no missing cells."""
    table = split.table.drop(columns=split.label)
    is_id = [
        table[name].nunique() > (0.99 if table[name].dtype.kind == "i" else 0.1) * len(table)
        and table[name].dtype.kind != "f"
        for name in table
    ]
    table = table.loc[:, ~np.array(is_id)]
    return table.fillna(table.median(numeric_only=True)).fillna("missing")


def standardised(split: Split) -> Any:
    table = inputs_of(split)
    numbers = table.select_dtypes("number")
    table[numbers.columns] = (numbers - numbers.mean()) / (numbers.std() + 1e-9)
    return pd.get_dummies(table).to_numpy(float)


def fitted(model: Any, x: Any, split: Split) -> Any:
    model.fit(x[~split.is_test], split.is_positive[~split.is_test])
    return model.predict_proba(x)[:, 1]


def logistic_regression(split: Split, _: argparse.Namespace) -> Any:
    return fitted(LogisticRegression(max_iter=1000), standardised(split), split)


def diffprivlib(split: Split, args: argparse.Namespace) -> Any:
    x = standardised(split)
    norm = float(np.median(np.linalg.norm(x, axis=1)))
    return fitted(PrivateRegression(epsilon=args.epsilon, data_norm=norm), x, split)


def dp_ebm(split: Split, args: argparse.Namespace) -> Any:
    model = DPExplainableBoostingClassifier(epsilon=args.epsilon, delta=1e-5)
    return fitted(model, inputs_of(split), split)


def noisefloor(split: Split, args: argparse.Namespace) -> Any:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        split.table[~split.is_test].to_csv(folder / "train.csv", index=False)
        split.table[split.is_test].to_csv(folder / "test.csv", index=False)
        split.table.to_csv(folder / "all.csv", index=False)
        experiment = {
            "data": {"train": "train.csv", "test": "test.csv", "label": split.label},
            "privacy": {"target_epsilon": args.epsilon},
        }
        (folder / "e.json").write_text(json.dumps(experiment))
        for words in "train e.json --out m", "predict m all.csv --out p.csv":
            command = [args.cli.resolve(), *words.split(), "--workspace", "runs"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        positive = split.table[split.label][split.is_positive].iloc[0]
        return pd.read_csv(folder / "p.csv")[f"P({positive})"].to_numpy()


METHODS: dict[str, Callable[[Split, argparse.Namespace], Any]] = {
    "Noisefloor": noisefloor,
    "no privacy": logistic_regression,
    "DP-EBM": dp_ebm,
    "diffprivlib": diffprivlib,
}


def measure(split: Split, method: str, args: argparse.Namespace) -> list[float]:
    """The AUC, the log-loss over the base rate's, the mean risk over the true rate, and seconds."""
    began = time.perf_counter()
    risks = METHODS[method](split, args)
    seconds = time.perf_counter() - began
    truth, held_out = split.is_positive[split.is_test], risks[split.is_test]
    guess = log_loss(truth, np.full(len(truth), truth.mean()))
    ratio = risks.mean() / split.is_positive.mean()
    return [roc_auc_score(truth, held_out), log_loss(truth, held_out) / guess, ratio, seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path)
    parser.add_argument("tables", nargs="+", metavar="FILE:LABEL")
    parser.add_argument("--epsilon", type=float, default=3)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("table | method | AUC | log-loss over base rate's | mean risk over true rate | seconds")
    for argument in args.tables:
        split = read_split(argument)
        for method in args.methods:
            means = np.mean([measure(split, method, args) for _ in range(args.runs)], axis=0)
            figures = "{:.3f} | {:.3f} | {:.2f} | {:.1f}".format(*means)
            print(Path(argument).name.split(":")[0], method, figures, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
