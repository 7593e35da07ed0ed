"""Turns a Dataset, tensors or arrays into the arrays of an .npz file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

Array: TypeAlias = NDArray[Any]
Columns = dict[str | int, Any]  # each is an array, or a list with an array for every record
LABELS = ("labels", "label", "y", "target", "targets")
# What fills out a short sequence of each kind. Any other is filled with the padding token.
FILLERS = {"attention_mask": 0, "token_type_ids": 0, "labels": -100}


@dataclass
class Records:
    """The arrays of a data set, each with a row for every record."""

    inputs: dict[str | int, Array]  # by keyword, or by position
    labels: Array | None

    def task(self) -> str | None:
        """What the arrays' shapes and types say of the task. Their values decide nothing."""
        first = self.inputs.get("input_ids", next(iter(self.inputs.values())))
        are_tokens = first.dtype.kind == "i" and first.ndim == 2
        if self.labels is None:
            if not are_tokens:
                raise InputError("the data has no labels; give it as one argument, such as (x, y)")
            return "next_token"
        if are_tokens and "input_ids" in self.inputs and first.shape == self.labels.shape:
            return "next_token"
        kind = self.labels.dtype.kind
        if self.labels.size == len(self.labels):
            return "classification" if kind in "biu" else None
        if kind in "iu" and self.labels.ndim == 2:
            raise InputError(
                'each label is a row of integers; give task="multi_label", '
                '"classification" if they are one-hot, or "regression"'
            )
        return "multi_label" if kind == "b" else None


def _array(values: Any) -> Array:
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values
    array = np.asarray(values)
    return array.astype(str) if array.dtype == object else array


def _parts(record: Any) -> dict[str | int, Any]:
    if isinstance(record, Mapping):
        return {name: record[name] for name in record}
    is_several = isinstance(record, tuple) or (isinstance(record, list) and np.ndim(record[0]) > 0)
    if not is_several:
        return {0: record}
    if len(record) == 2 and isinstance(record[0], Mapping | tuple):
        inputs = record[0] if isinstance(record[0], Mapping) else dict(enumerate(record[0]))
        return {**inputs, "labels": record[1]}
    return {**dict(enumerate(record[:-1])), "labels": record[-1]} if record[1:] else {0: record[0]}


def _cut(columns: Columns, length: int, padding: int | None) -> Columns:
    """Cuts or pads the token ids, and each column that has an entry for every token."""

    def lengths(column: Any) -> list[int] | None:
        is_sequence = len(column) > 0 and column[0].ndim == 1 and column[0].dtype.kind in "bi"
        return [len(row) for row in column] if is_sequence else None

    tokens = lengths(columns.get("input_ids", next(iter(columns.values()))))
    for name, column in columns.items():
        if tokens is not None and lengths(column) == tokens:
            filler = FILLERS.get(str(name), -1 if padding is None else padding)
            columns[name] = [
                np.pad(row[:length], (0, max(length - len(row), 0)), constant_values=filler)
                for row in column
            ]
    return columns


def _kind(array: Array) -> str:
    names = {"b": "booleans", "i": "integers", "u": "integers", "f": "floats"}
    return names.get(array.dtype.kind, "text")


def _stacked(rows: Any) -> Array:
    if isinstance(rows, np.ndarray) or not rows:
        return np.asarray(rows)
    if odd := next((i for i, row in enumerate(rows) if row.shape != rows[0].shape), 0):
        raise InputError(
            f"record {odd} has the shape {rows[odd].shape}, but record 0 has {rows[0].shape}. Give "
            "all one shape that no record decides; for token ids, set max_length"
        )
    # NumPy would give all the records the widest type, so one record could change the task.
    if odd := next((i for i, row in enumerate(rows) if _kind(row) != _kind(rows[0])), 0):
        raise InputError(
            f"record {odd} holds {_kind(rows[odd])}, but record 0 holds {_kind(rows[0])}. Give "
            "all one type that no record decides, as with numpy.array(values, dtype=float)"
        )
    return np.stack(rows)


def _check_repeatable(data: Any) -> None:
    """Records that differ each time would look like other data, and so escape the ledger."""
    for i in range(min(len(data), 16)):
        once, again = (map(_array, _parts(data[i]).values()) for _ in range(2))
        if any(a.tobytes() != b.tobytes() for a, b in zip(once, again, strict=True)):
            raise InputError(
                f"record {i} is different each time that it is read. The data is read only once, "
                "so remove its random transforms; for pictures, pass flip=True and "
                "crop_padding=4 instead"
            )


def _columns(data: Any) -> Columns:
    if hasattr(data, "batch_sampler"):
        raise InputError(
            "Noisefloor draws the batches itself, because ε depends on how they are drawn; pass "
            "the DataLoader's dataset, and batch_size"
        )
    if isinstance(data, Mapping | tuple) or hasattr(data, "__array__"):
        return {
            name: [_array(row) for row in column]
            if isinstance(column, Sequence)
            else _array(column)
            for name, column in _parts(data).items()
        }
    rows: Iterable[Any] = data
    if hasattr(data, "__len__") and not _is_stream(data):
        _check_repeatable(data)
        rows = (data[i] for i in range(len(data)))
    columns: Columns = {}
    for row in rows:
        for name, value in _parts(row).items():
            columns.setdefault(name, []).append(_array(value))
    return columns


def _is_stream(data: Any) -> bool:
    return not hasattr(data, "__getitem__") or any(
        base.__name__ == "IterableDataset" for base in type(data).__mro__
    )


def read_records(data: Any, settings: Mapping[str, Any]) -> Records:
    """`settings` is the experiment's data section."""
    given = _columns(data)
    if given and settings.get("max_length") is not None:
        given = _cut(given, settings["max_length"], settings.get("padding"))
    columns = {name: _stacked(column) for name, column in given.items()}
    label, person = settings.get("label"), settings.get("person")
    for name in (label, person):
        if isinstance(name, str) and name not in columns:
            raise InputError(f'the data has no "{name}"; it has {list(columns)}')

    label = label or next((name for name in LABELS if name in columns), "")
    labels = columns.pop(label, None)
    if not columns:
        raise InputError("the data has no records, or no inputs")
    return Records(columns, labels)
