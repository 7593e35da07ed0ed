"""Gives the program a file for a DataFrame."""

import os
from pathlib import Path
from typing import Any

from .errors import InputError
from .settings import absolute


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "to_csv")


def table_file(data: Any, path: Path) -> str:
    """The path of `data` if it is one. A DataFrame is written to `path`."""
    if is_path(data):
        return absolute(data)
    if not is_frame(data):
        raise InputError(f"expected a path or a pandas DataFrame, but got {type(data).__name__}")
    # An index with a name is a column, and may be the one that names the person.
    data.to_csv(path, index=any(name is not None for name in data.index.names))
    return str(path)
