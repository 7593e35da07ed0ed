"""Trains a model, or opens the window on it."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from .errors import Error, InputError
from .programs import TEMPORARY_PREFIX, call, flags, show_window
from .records import LABELS, Array, read_records
from .run import Run
from .settings import Experiment, absolute, experiment_from
from .tables import is_frame, is_path, table_file


def _is_module(model: Any) -> bool:
    return hasattr(model, "named_parameters") and not isinstance(model, type)


def _taken(
    inputs: dict[str | int, Array], keywords: set[str], person: Any
) -> dict[str | int, Array]:
    """The inputs that a module with these keywords gets. An only input may have any name."""
    numbers = {
        key: array
        for key, array in inputs.items()
        if array.dtype.kind != "U" and (key != person or key in keywords)
    }
    if len(numbers) == 1:
        return numbers
    taken = {
        key: array for key, array in numbers.items() if isinstance(key, int) or key in keywords
    }
    if not taken:
        raise InputError(f"the model's forward takes none of the data's keys, {list(inputs)}")
    if unused := [key for key in numbers if key not in taken]:
        print(f"note: The model's forward does not take {unused}.", file=sys.stderr)
    return taken


def _add_arrays(
    experiment: Experiment, model: Any, splits: Mapping[str, Any], folder: Path
) -> None:
    """Writes each split as an .npz file, and a module as a .pt2 file."""
    data = experiment["data"]
    read = {split: read_records(records, data) for split, records in splits.items()}
    if data.get("task") is None:
        data["task"] = read["train"].task()
    inputs = read["train"].inputs
    names = {key: key if isinstance(key, str) else f"x{key or ''}" for key in inputs}
    if _is_module(model):
        from . import modules  # It imports PyTorch, which nothing else needs.

        inputs = _taken(inputs, modules.keywords_of(model), data.get("person"))
        experiment["model"]["file"] = file = folder / f"{type(model).__name__}.pt2"
        keys = list(inputs)
        if len(keys) == 1 and keys[0] not in modules.keywords_of(model):
            names[keys[0]] = modules.save(model, {0: inputs[keys[0]]}, file)[0]
        else:
            names |= modules.save(model, inputs, file)
    for split, records in read.items():
        # The program would take an array with a label's name for the labels.
        kept = {
            key: array
            for key, array in records.inputs.items()
            if key not in LABELS or (key in inputs and "file" in experiment["model"])
        }
        arrays = {names.get(key, str(key)): array for key, array in kept.items()}
        if records.labels is not None:
            arrays[next(name for name in ("y", *LABELS) if name not in arrays)] = records.labels
        data[split] = folder / f"{split}.npz"
        np.savez(data[split], allow_pickle=False, **arrays)
    data.pop("label", None)
    data.pop("max_length", None)


@contextmanager
def _prepared(
    model: Any, train_set: Any, test_set: Any, settings: Mapping[str, Any]
) -> Iterator[Path]:
    """The experiment's file, in a private folder that goes away with all the copies in it."""
    experiment = experiment_from(settings)
    if is_path(model) and Path(model).suffix.lower() == ".pt2":
        experiment["model"]["file"] = absolute(model)
    elif not _is_module(model):
        if isinstance(model, type) or (test_set is not None and train_set is not None):
            raise InputError(
                f"the model must be an nn.Module or a .pt2 file, but is {type(model).__name__}"
            )
        train_set, test_set = model, train_set if test_set is None else test_set
    if train_set is None:
        raise InputError("give the records to train on after the model")
    splits = {"train": train_set} | ({} if test_set is None else {"test": test_set})
    with tempfile.TemporaryDirectory(prefix=TEMPORARY_PREFIX) as name:
        folder = Path(name)
        if not is_path(train_set) and not is_frame(train_set):
            _add_arrays(experiment, model, splits, folder)
        elif _is_module(model):
            raise InputError(
                "a module needs a Dataset, tensors or arrays, which show the shape of its input"
            )
        else:
            for split, table in splits.items():
                experiment["data"][split] = table_file(table, folder / f"{split}.csv")
            if is_frame(train_set):
                experiment["data"] = {"header": 1, "decimal": "point"} | experiment["data"]
        path = folder / "experiment.json"
        path.write_text(json.dumps(experiment, default=_as_json), encoding="utf-8")
        try:
            yield path
        except Error as error:
            # The files are gone, and their names would mean nothing to the caller.
            message = str(error).replace(f"{path}: ", "").replace(f"{folder}{os.sep}", "")
            raise type(error)(message) from None


def _as_json(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if not is_path(value):
        raise InputError(f"a setting is a number, a text, a list or a path, but one is {value!r}")
    return os.fspath(value)


def train(
    model: Any,
    train_set: Any = None,
    test_set: Any = None,
    *,
    out: "str | os.PathLike[str] | None" = None,
    workspace: "str | os.PathLike[str] | None" = None,
    device: str | None = None,
    threads: int | None = None,
    workers: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Trains with differential privacy, and charges the run to the data's ledger.

    `model` is an `nn.Module`, which gets its trained weights back, or a .pt2 file. Leave it out to
    train Noisefloor's own choice of model. The data is a Dataset, a tuple or a dict of tensors or
    arrays, a DataFrame, or a path. Without `test_set`, a fifth of `train_set` is held out.

    Each other keyword is a setting of an experiment, such as `target_epsilon`, `epochs` or `label`.
    `out` is a folder to export the model and its report to.
    """
    place = None if workspace is None else absolute(workspace)
    with _prepared(model, train_set, test_set, settings) as experiment:
        export = experiment.parent / "export" if out is None else Path(absolute(out))
        options = {
            "out": export,
            "workspace": place,
            "device": device,
            "threads": threads,
            "workers": workers,
        }
        result = call(
            "train",
            str(experiment),
            *flags(options),
            "--progress-seconds=0.2",
            shows_progress=progress,
        )
        if _is_module(model):
            from . import modules

            modules.load_trained(model, export)
    own = {field.name: result[field.name] for field in fields(Run) if field.name in result}
    return Run(**own, result=result, workspace=place)


def open(
    model: Any,
    train_set: Any = None,
    test_set: Any = None,
    *,
    workspace: "str | os.PathLike[str] | None" = None,
    **settings: Any,
) -> None:
    """Opens the window on what `train` would train, and returns once the window is closed.

    `model` stays as it is. To keep a model that you train there, export it from the window.
    """
    with _prepared(model, train_set, test_set, settings) as experiment:
        show_window(str(experiment), *flags({"workspace": workspace and absolute(workspace)}))
