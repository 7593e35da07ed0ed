"""A run that has ended."""

import csv
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .programs import TEMPORARY_PREFIX, call, flags
from .settings import absolute
from .tables import table_file


@dataclass(frozen=True)
class Run:
    """A run in the workspace. The window lists it too.

    Its scores are exact, and so are for the data's owner. An export has noisy ones, to share.
    """

    id: str
    epsilon: float | None  #: It is a guarantee only if `certified`. None without noise.
    delta: float
    certified: bool
    unit: str  #: What ε protects: "row" or "person".
    test_accuracy: float | None
    test_loss: float | None
    #: Every key of the result of `noisefloor-cli train`.
    result: dict[str, Any] = field(repr=False)
    workspace: str | None = field(repr=False)

    def __getitem__(self, key: str) -> Any:
        return self.result[key]

    def export(self, folder: "str | os.PathLike[str]") -> Path:
        """Writes the model and its report to `folder`, at no further cost in privacy."""
        as_it_is = [] if self.certified else ["--as-is"]
        call(
            "export",
            self.id,
            *as_it_is,
            *flags({"out": absolute(folder), "workspace": self.workspace}),
        )
        return Path(folder)

    def predict(self, data: Any) -> list[dict[str, str]]:
        """A row of predictions for each record of a file or a DataFrame."""
        with tempfile.TemporaryDirectory(prefix=TEMPORARY_PREFIX) as name:
            out = Path(name) / "predictions.csv"
            source = table_file(data, Path(name) / "new.csv")
            call("predict", self.id, source, *flags({"out": out, "workspace": self.workspace}))
            with out.open(encoding="utf-8-sig", newline="") as file:
                return list(csv.DictReader(file))
