"""Checks an export's score.py and model.onnx against what `predict` wrote for the same file.

usage: check_scorer.py EXPORT TABLE.csv PREDICTIONS.csv
"""

import io
import subprocess
import sys
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd

folder, table, predictions = sys.argv[1:]
sys.path.insert(0, folder)
score = __import__("score")
expected = pd.read_csv(predictions, dtype={"prediction": str})
chances = [name for name in expected if name.startswith("P(")]


def check(found: Any) -> None:
    if not chances:
        np.testing.assert_allclose(found["prediction"], expected["prediction"].astype(float), 1e-4)
        return
    np.testing.assert_allclose(found[chances], expected[chances], atol=2e-5)
    assert list(found["prediction"].astype(str)) == list(expected["prediction"])


# -S leaves out site-packages, so the script has only the standard library.
command = [sys.executable, "-BS", f"{folder}/score.py", table]
printed = pd.read_csv(
    io.BytesIO(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
)
assert list(printed.columns) == list(expected.columns), printed.columns
assert printed.iloc[:, :2].equals(expected.iloc[:, :2])
check(printed)

has_commas = score.read_card(folder)["encoding"]["decimal"] == "comma"
marks = {"decimal": ",", "thousands": "."} if has_commas else {}
frame = pd.read_csv(table, sep=None, engine="python", encoding="utf-8-sig", **marks)
frame.index += 100
from_frame = score.predict(frame)
assert from_frame.index.equals(frame.index)
check(from_frame)

session = onnxruntime.InferenceSession(f"{folder}/model.onnx")
prediction, *rest = session.run(None, score.onnx_inputs(table))
from_onnx = pd.DataFrame(rest[0] if rest else None, columns=chances)
check(from_onnx.assign(prediction=prediction[:, 0]))
