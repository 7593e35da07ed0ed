"""Turns keyword arguments into the sections of an experiment."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .errors import InputError
from .programs import call

Experiment = dict[str, dict[str, Any]]

# What Opacus and PyTorch call these settings.
OTHER_NAMES = {"target_delta": "delta", "lr": "learning_rate"}


def experiment_from(keywords: Mapping[str, Any]) -> Experiment:
    """`epochs=3` sets training.epochs, and `training={"epochs": 3}` does the same."""
    is_path = {entry["key"]: entry["is_path"] for entry in call("settings")["settings"]}
    sections: dict[str, set[str]] = {}
    for section, name, *_ in (key.split(".") for key in is_path):
        sections.setdefault(name, set()).add(section)
    experiment: Experiment = {key.split(".")[0]: {} for key in is_path}
    for given, value in keywords.items():
        name = OTHER_NAMES.get(given, given)
        if name in experiment and isinstance(value, Mapping):
            experiment[name].update(value)
        elif name == "optimizer":
            if not isinstance(value, str):
                raise InputError(
                    'give the optimizer by name, as optimizer="adam", learning_rate=0.001'
                )
            experiment[name]["name"] = value
        elif name not in sections:
            near = difflib.get_close_matches(name, sections, n=1, cutoff=0.75)
            advice = (
                f'the nearest is "{near[0]}"' if near else "`noisefloor-cli settings` lists them"
            )
            raise InputError(f'there is no setting "{name}"; {advice}')
        elif len(sections[name]) > 1:
            forms = (f'{section}={{"{name}": …}}' for section in sorted(sections[name]))
            raise InputError(f'two settings are named "{name}"; write {" or ".join(forms)}')
        else:
            experiment[next(iter(sections[name]))][name] = value
    # The experiment's file lies elsewhere, so a path must not be relative to it.
    for section, values in experiment.items():
        for name, value in values.items():
            is_folder = name == "pretrained" and Path(value).is_dir()
            if value is not None and (is_folder or is_path.get(f"{section}.{name}")):
                values[name] = absolute(value)
    return experiment


def absolute(path: "str | os.PathLike[str]") -> str:
    return str(Path(path).expanduser().absolute())
